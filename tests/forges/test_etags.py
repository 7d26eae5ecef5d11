from bot.forges.etags import ETagCache, Tagged


def test_a_full_cache_drops_what_was_used_longest_ago():
    cache, entry = ETagCache(capacity=250_000), Tagged("tag", bytes(100_000))
    for key in "aab":
        cache.put(key, entry)
    cache.get("a")
    cache.put("c", entry)
    assert [cache.get(key) for key in "abc"] == [entry, None, entry]
