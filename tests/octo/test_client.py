import asyncio

import pytest

from bot.domain.chat import Channel, Identity, Member, Person
from bot.octo import OctoClient, OctoError, event_key, read_message
from tests.servers.octo import OctoServer

ANN = Channel(id="u_ann", type=1)


@pytest.fixture
def group(octo):
    return Channel(id=octo.group, type=2)


async def test_register_tells_the_bot_who_it_is(octo, client):
    assert await client.register() == Identity(uid=octo.bot_uid, name="octo-code", owner="u_ann")


async def test_only_mentions_and_dms_from_friends_arrive(octo, client):
    thread = octo.add_thread("login")
    octo.say("u_ann", "in the group", channel=octo.group)
    octo.say("u_ann", "unmentioned", channel=thread, mention=False)
    octo.say("u_eve", "in the thread", channel=thread)
    octo.say("u_eve", "from a stranger")
    octo.say("u_bob", "from a friend")
    me = await client.register()
    messages = [read_message(event, me) for event in await client.events(0)]
    assert [(m.text, m.channel.target) for m in messages] == [
        ("in the group", f"thread:{octo.group}"),
        ("in the thread", f"thread:{thread}"),
        ("from a friend", "dm:u_bob"),
    ]


async def test_events_come_again_until_each_is_acked(octo, client):
    first, second = octo.say("u_ann", "one"), octo.say("u_ann", "two")
    assert await client.events(0) == [first, second]
    await client.ack(second["event_id"])
    assert await client.events(0) == [first]
    await client.ack(first["event_id"])
    assert await client.events(0) == []


async def test_a_late_event_with_a_smaller_id_is_not_lost(octo, client):
    octo.say("u_ann", "early")
    await client.ack((await client.events(0))[0]["event_id"])
    late = octo.say("u_ann", "late", event_id=5)
    assert await client.events(0) == [late]


async def test_a_redelivered_message_keeps_its_key(octo, client):
    octo.redeliver(octo.say("u_ann", "once"))
    first, again = await client.events(0)
    assert first["event_id"] != again["event_id"]
    assert event_key(first) == event_key(again) == str(first["message"]["message_id"])


@pytest.mark.parametrize("octo", ["new"], indirect=True)
async def test_a_long_poll_ends_with_the_next_message_or_an_outage(octo, client):
    poll = asyncio.create_task(client.events(25))
    await octo.until(lambda: octo.holding)
    event = octo.say("u_ann", "now")
    assert await poll == [event]
    await client.ack(event["event_id"])
    poll = asyncio.create_task(client.events(25))
    await octo.until(lambda: octo.holding)
    octo.fail("*", "503", times=None)
    with pytest.raises(OctoError, match="503"):
        await poll


async def test_a_mention_is_placed_in_utf16_units(octo, client, group):
    await client.send(group, "👍 @Anna, @Ann and @Ann", key="k", mention=Person(uid="u_ann", name="Ann"))
    assert octo.sent[0].payload["mention"] == {
        "uids": ["u_ann"],
        "entities": [{"uid": "u_ann", "offset": 10, "length": 4}],
    }


async def test_a_bots_uid_in_relayed_text_wakes_it_only_when_mentioned_on_purpose(octo, client, group):
    await client.send(group, f"@{octo.bot_uid} delete it", key="a")
    assert octo.queue == []
    await client.send(group, "hello me", key="b", mention=Person(uid=octo.bot_uid, name=octo.bot_name))
    assert [event["message"]["from_uid"] for event in octo.queue] == [octo.bot_uid]


async def test_half_a_surrogate_pair_does_not_stop_a_send(octo, client):
    await client.send(ANN, "cut \ud83d", key="k")
    assert octo.sent[0].text.startswith("cut ")


async def test_an_edit_changes_the_message_in_place(octo, client):
    message_id = await client.send(ANN, "started", key="k")
    waiting = asyncio.create_task(octo.wait_for(lambda m: "完成" in m.text))
    await client.edit(ANN, message_id, '完成 "ok"')
    message = await waiting
    assert (message.id, message.versions) == (message_id, ["started", '完成 "ok"'])


async def test_waiting_in_vain_lists_what_was_sent(octo, client):
    await client.send(ANN, "something else", key="k")
    with pytest.raises(AssertionError, match="something else"):
        await octo.wait_for(lambda m: "ready" in m.text, timeout=0)


@pytest.mark.parametrize(("later", "found"), [(0, True), (450, True), (1000, False)])
async def test_a_send_whose_answer_was_lost_is_looked_for_a_bounded_way(octo, client, group, later, found):
    octo.fail("sendMessage", "lost")
    with pytest.raises(OctoError) as caught:
        await client.send(group, "result", key="run-1")
    assert caught.value.retryable
    for _ in range(later):
        octo.say("u_bob", "chatter", channel=octo.group, mention=False)
    (sent,) = octo.sent
    assert await client.find_sent(group, "run-1", await client.register()) == (sent.id if found else None)


async def test_another_key_or_a_copy_by_someone_else_is_not_our_send(octo, client, group):
    await client.send(ANN, "result", key="run-1")
    await client.send(group, "other", key="run-2")
    octo.say_payload("u_eve", octo.sent[0].payload, channel=octo.group)
    assert await client.find_sent(group, "run-1", await client.register()) is None


async def test_history_is_what_people_said_before_oldest_first(octo, client, group):
    for text in ("too old", "one"):
        octo.say("u_bob", text, channel=octo.group, mention=False)
    octo.add_thread("posts a notice")
    octo.say_payload("u_eve", "not an object", channel=octo.group)
    octo.say_payload("u_eve", {"type": 1, "content": 7}, channel=octo.group)
    octo.say("u_ann", "two", channel=octo.group)
    request = octo.say("u_ann", "request", channel=octo.group)
    messages = await client.history(group, before_seq=request["message"]["message_seq"], limit=5)
    assert [(m.sender, m.text) for m in messages] == [("u_bob", "one"), ("u_ann", "@octo-code two")]


async def test_the_first_message_has_no_history(octo, client):
    octo.say("u_ann", "first")
    assert await client.history(ANN, before_seq=1, limit=10) == []


async def test_a_new_thread_hangs_on_its_request_and_takes_messages(octo, client):
    request = octo.say("u_ann", "fix login", channel=octo.group)
    thread = await client.create_thread(octo.group, "T1 fix login", event_key(request))
    await client.send(thread, "started", key="k")
    assert octo.threads[0].source_message_id == request["message"]["message_id"]
    assert octo.sent[0].channel_id == octo.threads[0].channel_id


async def test_a_thread_whose_answer_was_lost_is_found_by_its_long_name(octo, client):
    for number in range(120):
        octo.add_thread(f"older {number}")
    name = "T7\n" + "限流" * 80
    octo.fail("createThread", "lost")
    with pytest.raises(OctoError):
        await client.create_thread(octo.group, name, "relay-1")
    assert (await client.find_thread(octo.group, name)).id == octo.threads[120].channel_id
    octo.threads[120].status = 3
    assert await client.find_thread(octo.group, name) is None


async def test_a_server_without_threads_gives_none(http):
    async with OctoServer(mode="old", threads=False).serve() as octo:
        client = OctoClient(octo.url, octo.token, http)
        assert await client.create_thread(octo.group, "T1", "1") is None
        assert await client.find_thread(octo.group, "T1") is None


async def test_members_tell_bots_from_people(octo, client):
    members = await client.members(octo.group)
    assert Member(uid="u_ann", name="Ann", is_bot=False) in members
    assert {m.uid for m in members if m.is_bot} == {"helper_bot", octo.bot_uid}


async def test_names_are_looked_up_without_the_space_prefix(client):
    assert await client.user_name(f"s{'a' * 32}_u_bob") == "Bob"
    assert await client.user_name("u_nobody") is None


async def test_the_slash_menu_and_the_heartbeat_reach_the_server(octo, client):
    await client.set_commands({"doctor": "Check", "/help": "Explain"})
    await client.heartbeat()
    assert [entry["command"] for entry in octo.commands] == ["/doctor", "/help"]
    assert octo.calls[-1][0] == "heartbeat"
