import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.domain.chat import Channel, Identity, Message, Quote, bare_uid
from bot.octo import MalformedEvent, event_key, read_message

ME = Identity(uid="c0de_bot", name="octo-code", owner="u_ann")
GROUP = "ab" * 16
THREAD = f"{GROUP}____2071000000000000100"
HELLO = {"type": 1, "content": "hello"}


def event(payload=HELLO, **fields):
    message = {
        "message_id": 2071000000000000001,
        "message_seq": 7,
        "from_uid": "u_ann",
        "channel_id": THREAD,
        "channel_type": 5,
        "timestamp": 1790000000,
        "payload": payload,
    }
    return {"event_id": 1, "message": message | fields}


def read(**payload):
    return read_message(event({"type": 1} | payload), ME)


def entities(*spans, uid=ME.uid):
    return {"uids": [ME.uid], "entities": [{"uid": uid, "offset": o, "length": n} for o, n in spans]}


def forward(*payloads):
    messages = [{"from_uid": "u_bob", "payload": payload} for payload in payloads]
    return {"type": 11, "users": [{"uid": "u_bob", "name": "Bob"}], "msgs": messages}


def test_a_thread_message_is_read_whole():
    assert read_message(event(), ME) == Message(
        id="2071000000000000001",
        seq=7,
        sender="u_ann",
        channel=Channel(id=THREAD, type=5),
        sent_at=1790000000,
        text="hello",
    )


@pytest.mark.parametrize(("channel_id", "channel_type"), [(None, None), ("", 0), (ME.uid, 1)])
def test_a_dm_is_answered_to_the_sender_as_named(channel_id, channel_type):
    sender = f"s{'0' * 32}_u_ann"
    message = read_message(event(from_uid=sender, channel_id=channel_id, channel_type=channel_type), ME)
    assert message.channel == Channel(id=sender, type=1)
    assert (bare_uid(sender), bare_uid("steer_bot")) == ("u_ann", "steer_bot")


@pytest.mark.parametrize(
    ("content", "mention", "text"),
    [
        ("👍 @My Coder add tests", entities((3, 9)), "👍 add tests"),
        ("@小码给后端加个限流", entities((0, 3)), "给后端加个限流"),
        ("@Nick a @Nick b", entities((8, 5), (0, 5), (0, 5)), "a b"),
        ("@Nick\n  keep\n\n  this  ", entities((0, 5)), "  keep\n\n  this  "),
        ("fix it @Nick\nthen test", entities((7, 5)), "fix it\nthen test"),
        ("@Nick rename @octo-code", entities((0, 5)), "rename @octo-code"),
        ("@Bob ask @octo-code", entities((0, 4), uid="u_bob"), "@Bob ask"),
        ("👍👍 @octo-code go", entities((3, 10)), "👍👍 go"),
        ("@octo-code go", entities((0, 999), (-1, 4), ("0", None)), "go"),
        ("请@octo-code修复", None, "请修复"),
        ("@c0de_bot /doctor", None, "/doctor"),
        ("a@octo-code @octo-code/sdk @octo-code-two", None, "a@octo-code @octo-code/sdk @octo-code-two"),
        ("cut \ud83d", None, "cut \ufffd"),
    ],
)
def test_only_the_bots_own_mention_is_removed(content, mention, text):
    assert read(content=content, mention=mention).text == text


@pytest.mark.parametrize(
    ("content", "mention", "broadcast"),
    [
        ("@所有AI hi", entities((0, 5), uid="-3"), True),
        ("@所有AI hi", {"uids": [ME.uid], "ais": 1}, True),
        ("@all hi", {"uids": [ME.uid], "all": True}, True),
        ("@Nick @所有AI hi", entities((0, 5)) | {"ais": 1}, False),
        ("@all @octo-code hi", {"uids": [ME.uid], "all": 1}, False),
        ("@Nick hi", {"uids": [ME.uid], "ais": 0}, False),
    ],
)
def test_a_call_to_everyone_is_told_from_a_direct_mention(content, mention, broadcast):
    assert read(content=content, mention=mention).broadcast is broadcast


@pytest.mark.parametrize("plain", [None, "[图片]@Nick see this"])
def test_rich_text_keeps_its_image_placeholders(plain):
    blocks = [{"type": "image"}, {"type": "poll"}, {"type": "text", "text": "@Nick see this"}]
    message = read(type=14, content=blocks, plain=plain, mention=entities((4, 5)))
    assert (message.text, message.unread) == ("[图片] see this", ["image"])


def test_attachments_are_named_and_their_captions_read():
    message = read(type=8, name="crash.log", caption="@octo-code why?")
    assert (message.text, message.unread) == ("why?", ["crash.log"])
    assert read(type=4).unread == ["voice message"]


def test_a_quote_brings_its_text_and_its_attachment():
    reply = {
        "message_id": "9",
        "from_name": "Bob",
        "payload": {"type": 8, "name": "a.log", "caption": "boom"},
    }
    message = read(content="fix this", reply=reply)
    assert (message.quote, message.unread) == (Quote(message_id="9", author="Bob", text="boom"), ["a.log"])
    assert read(content="x", reply={"from_uid": "u_bob"}).quote == Quote(
        message_id=None, author="u_bob", text=""
    )


def test_a_forward_reads_as_a_transcript():
    message = read(**forward(HELLO, {"type": 2}))
    assert (message.text, message.unread) == ("Bob: hello\nBob: image", ["image"])


def test_a_huge_forward_is_cut_and_says_so():
    nested = HELLO
    for _ in range(2000):
        nested = forward(nested)
    assert read(**nested).unread == ["deeply nested forward"]
    for payloads in ([HELLO] * 5000, [{"type": 1, "content": "x" * 50_000}]):
        message = read(**forward(*payloads))
        assert len(message.text) <= 20_000
        assert message.unread == ["the rest of a long forward"]


@pytest.mark.parametrize(
    "ignored",
    [
        {"event_id": 1, "event_type": "bot_joined_group", "event_data": {}},
        event({"type": 1100, "content": "thread created"}),
        event({"type": 99}),
        event(HELLO | {"event": {"type": "thread_md_updated"}}),
        event(channel_type=8),
        event(from_uid=""),
        event(None),
    ],
)
def test_what_nobody_typed_is_no_message(ignored):
    assert read_message(ignored, ME) is None


def test_a_typed_event_has_no_key():
    assert event_key({"event_id": 1, "event_type": "card_action", "event_data": {"message_id": "9"}}) is None


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        ({}, "message"),
        (event(message_id=2.071e18), "message.message_id"),
        (event(from_uid=None), "message.from_uid"),
        (event(timestamp="today"), "message.timestamp"),
        (event(message_seq=2**70), "message.message_seq"),
        (event(channel_id="../x", channel_type=2), "message.channel_id"),
        (event(channel_id=GROUP), "message.channel_id"),
        (event(channel_type=None), "message.channel_type"),
        (event("eyJ0"), "message.payload"),
        (event({"content": "hi"}), "message.payload.type"),
        (event({"type": 1, "content": []}), "message.payload.content"),
    ],
)
def test_a_malformed_event_names_its_field(bad, field):
    with pytest.raises(MalformedEvent, match=f"{field} must be"):
        read_message(bad, ME)


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.sampled_from([1, 2, 8, 11, 14, 17, "\ud800", ME.uid]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@settings(max_examples=500, deadline=None, derandomize=True, database=None)
@given(st.data())
def test_any_json_anywhere_gives_a_storable_message_or_a_malformed_event(data):
    blocks = [{"type": "text", "text": "👍 @Nick go"}, {"type": "image"}]
    payload = data.draw(
        st.sampled_from(
            [
                {"type": 1, "content": "👍 @Nick go"},
                {"type": 14, "content": blocks, "plain": "👍 @Nick go[图片]"},
                {"type": 8, "name": "a.log", "caption": "👍 @Nick go"},
                forward(dict(HELLO)),
            ]
        )
    )
    reply = {"message_id": "9", "from_uid": "u_bob", "from_name": "Bob", "payload": dict(HELLO)}
    holder = [event(payload | {"mention": entities((3, 5)) | {"ais": 1}, "reply": reply})]
    spots = list(places(holder))
    for index in data.draw(st.lists(st.integers(0, len(spots) - 1), min_size=1, max_size=3)):
        parent, key = spots[index]
        parent[key] = data.draw(JSON)
    key = event_key(holder[0])
    try:
        message = read_message(holder[0], ME)
    except MalformedEvent as error:
        assert "must be" in str(error)
        return
    if message:
        assert message.id == key
        assert Message.model_validate_json(message.model_dump_json()) == message


@pytest.mark.parametrize(
    ("target", "kinds", "group"),
    [
        ("dm:u_ann", (True, False, False), None),
        (f"thread:{GROUP}", (False, True, False), GROUP),
        (f"thread:{THREAD}", (False, False, True), GROUP),
    ],
)
def test_a_target_names_a_channel_and_back(target, kinds, group):
    channel = Channel.from_target(target)
    assert (channel.is_dm, channel.is_group, channel.is_thread) == kinds
    assert (channel.target, channel.group) == (target, group)


@pytest.mark.parametrize("target", ["u_ann", "dm:", "dm: u_ann", "group:ab", "thread:a/b", "thread:ab____"])
def test_a_bad_target_shows_the_right_forms(target):
    with pytest.raises(ValueError, match="dm:<uid>"):
        Channel.from_target(target)
