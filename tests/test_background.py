"""Work that a run starts early."""

import asyncio

from bot.runtime import background

FIRST, RECOVERED = (1, 0, 1), (1, 0, 2)


async def test_work_is_done_once_for_each_attempt():
    done = []

    async def work():
        done.append("x")
        return len(done)

    results = [await background.start(attempt, "key", work) for attempt in (FIRST, FIRST, RECOVERED)]
    await background.stop(FIRST, "key")
    results.append(await background.start(FIRST, "key", work))
    for attempt in (FIRST, RECOVERED):
        await background.stop_all(attempt)

    assert results == [1, 1, 2, 1]


async def test_stopping_waits_for_the_work_to_clean_up_and_leaves_other_work_alone():
    cleaned = []

    async def work(name):
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0)
            cleaned.append(name)

    for name in ("base", "head"):
        background.start(FIRST, name, lambda name=name: work(name))
    await asyncio.sleep(0)

    await background.stop(FIRST, "head")
    assert cleaned == ["head"] and not background.find(FIRST, "head")
    await background.stop_all(FIRST)
    assert cleaned == ["head", "base"] and not background.find(FIRST, "base")
