"""Turn queued events and history entries into messages."""

import base64
import hashlib
import json
from typing import Any

from bot.domain.chat import DM, GROUP, PLAIN_ID, THREAD, UID, Channel, Click, Identity, Message, bare_uid
from bot.octo.errors import MalformedEvent
from bot.octo.mentions import is_broadcast, mentioned_uids, without_own_mention
from bot.octo.payloads import TEXT, as_object, as_text, joined, read_content, read_quote

_COMMAND = 99
_FIRST_NOTICE = 1000


def event_key(event: dict[str, Any]) -> str | None:
    """Give the key that identifies a message or a click. An event's id won't do: two events can share one."""
    if click := read_click(event):
        parts = [click.message_id, as_text(event["event_data"].get("action_id")), click.sender]
        return "click:" + hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:40]
    return _message_id(as_object(as_object(event).get("message")))


def read_message(event: dict[str, Any], me: Identity) -> Message | None:
    """Read the message in an event. None for one that nobody typed. Raises only MalformedEvent."""
    if not isinstance(event, dict):
        raise MalformedEvent("The event must be a JSON object.")
    raw = event.get("message")
    if raw is None and event.get("event_type"):
        return None
    if not isinstance(raw, dict):
        raise _malformed("message", "an object")
    channel = _channel(raw)
    if channel is None:
        return None
    message = _read(raw, channel)
    if message is None:
        return None
    payload = raw["payload"]
    return message.model_copy(
        update={
            "text": without_own_mention(message.text, payload, me),
            "broadcast": not channel.is_dm and is_broadcast(message.text, payload, me),
        }
    )


def read_click(event: dict[str, Any]) -> Click | None:
    """Read the press of a card's button. None for any other event and for one that is incomplete."""
    if as_object(event).get("event_type") != "card_action":
        return None
    raw = as_object(event.get("event_data"))
    sender, message_id = as_text(raw.get("operator_uid")), _message_id(raw)
    try:
        channel, at = _channel(raw | {"from_uid": sender}), _count(raw.get("acted_at"), "acted_at")
    except MalformedEvent:
        return None
    if not (channel and message_id and UID.fullmatch(sender)):
        return None
    data = {as_text(k): as_text(v) for k, v in as_object(raw.get("data")).items() if isinstance(v, str)}
    return Click(message_id=message_id, sender=sender, channel=channel, data=data, at=at)


def stored_payload(entry: dict[str, Any]) -> dict[str, Any] | None:
    """Decode a history entry's payload, which is base64 JSON."""
    try:
        payload = json.loads(base64.b64decode(as_text(entry.get("payload"))))
    except (ValueError, RecursionError):
        return None
    return payload if isinstance(payload, dict) else None


def read_stored(entry: dict[str, Any], channel: Channel) -> Message | None:
    """Read a history entry, with its mentions left in. None for a notice or an unreadable one."""
    payload = stored_payload(entry)
    try:
        message = _read({**entry, "payload": payload}, channel)
    except MalformedEvent:
        return None
    return message and message.model_copy(update={"mentioned": mentioned_uids(payload or {})})


def as_event(entry: dict[str, Any], channel: Channel, me: Identity) -> dict[str, Any] | None:
    """Build the event that Octo queues for a history entry. None if it is not for the bot."""
    message = read_stored(entry, channel)
    if not (message and is_for(message, me)):
        return None
    fields = {name: entry.get(name, 0) for name in ("message_id", "message_seq", "from_uid", "timestamp")}
    place = {"channel_id": channel.id, "channel_type": channel.type}
    return {"message": fields | place | {"payload": stored_payload(entry)}}


def is_for(message: Message, me: Identity) -> bool:
    """Whether someone addressed this history entry to the bot."""
    own = bare_uid(me.uid)
    return bare_uid(message.sender) != own and (message.channel.is_dm or own in message.mentioned)


def _read(raw: dict[str, Any], channel: Channel) -> Message | None:
    if "payload" not in raw or not isinstance(raw["payload"], dict | None):
        raise _malformed("message.payload", "an object")
    payload = raw["payload"]
    if payload is None or payload.get("event") or raw.get("from_uid") == "":
        return None
    kind = _count(payload.get("type"), "message.payload.type")
    if kind == _COMMAND or kind >= _FIRST_NOTICE:
        return None
    if kind == TEXT and not isinstance(payload.get("content"), str):
        raise _malformed("message.payload.content", "a string")
    sender = raw.get("from_uid")
    if not isinstance(sender, str) or not UID.fullmatch(sender):
        raise _malformed("message.from_uid", "a uid")
    message_id = _message_id(raw)
    if message_id is None:
        raise _malformed("message.message_id", "a whole number, or a string of letters, digits, - and _")
    own = read_content(payload)
    quote, quoted = read_quote(payload)
    content = joined(own.text, [own, quoted])
    return Message(
        id=message_id,
        seq=_count(raw.get("message_seq", 0), "message.message_seq"),
        sender=sender,
        channel=channel,
        sent_at=_count(raw.get("timestamp"), "message.timestamp"),
        text=content.text,
        quote=quote,
        attachments=list(content.attachments),
        unread=content.unread,
    )


def _channel(raw: dict[str, Any]) -> Channel | None:
    # A queued DM has no channel fields, and where it has them the id may be the bot's own.
    if raw.get("channel_type") == DM or not (raw.get("channel_type") or raw.get("channel_id")):
        return Channel(id=as_text(raw.get("from_uid")), type=DM)
    kind = _count(raw.get("channel_type"), "message.channel_type")
    if kind not in (GROUP, THREAD):
        return None
    expected = "a group number" if kind == GROUP else "<group number>____<thread number>"
    try:
        channel = Channel.from_target(f"thread:{as_text(raw.get('channel_id'))}")
    except ValueError:
        raise _malformed("message.channel_id", expected) from None
    if channel.type != kind:
        raise _malformed("message.channel_id", expected)
    return channel


def _message_id(raw: dict[str, Any]) -> str | None:
    value = raw.get("message_id")
    if type(value) is int and abs(value) < 2**63:
        return str(value)
    return value if isinstance(value, str) and PLAIN_ID.fullmatch(value) else None


def _count(value: Any, field: str) -> int:
    if type(value) is not int or not 0 <= value < 2**63:
        raise _malformed(field, "a whole number that is not negative")
    return value


def _malformed(field: str, expected: str) -> MalformedEvent:
    return MalformedEvent(f"The event's {field} must be {expected}.")
