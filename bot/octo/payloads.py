"""The readable content of a payload.

Clients write payloads and the server checks nothing, so an odd optional field counts as absent.
"""

from typing import Any, Literal, NamedTuple

from bot.domain.chat import Attachment, Quote

TEXT, IMAGE, GIF, FILE, FORWARD, RICH_TEXT, CARD = 1, 2, 3, 8, 11, 14, 17
_ATTACHMENTS = {2: "image", 3: "GIF", 4: "voice message", 5: "video", 6: "location", 7: "contact", 8: "file"}
# Mention offsets count this placeholder, so it must match Octo's.
_IMAGE_PLACEHOLDER = "[图片]"
_FORWARD_DEPTH = 3
_FORWARD_MESSAGES = 50
_FORWARD_LENGTH = 20_000
_UNREAD_LIMIT = 20
_ATTACHMENT_LIMIT = 10
_URL_LENGTH = 4096


class Content(NamedTuple):
    text: str
    unread: list[str]
    attachments: tuple[Attachment, ...] = ()


def joined(text: str, parts: list[Content]) -> Content:
    """Combine the text with the parts' attachments. Attachments past the limit count as unread."""
    found = tuple(dict.fromkeys(attachment for part in parts for attachment in part.attachments))
    unread = [name for part in parts for name in part.unread]
    unread += [attachment.name for attachment in found[_ATTACHMENT_LIMIT:]]
    return Content(text, unread[:_UNREAD_LIMIT], found[:_ATTACHMENT_LIMIT])


def as_text(value: Any) -> str:
    """Read a JSON value as text, without any half of a surrogate pair, which no database accepts."""
    if not isinstance(value, str):
        return ""
    return value.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def read_content(payload: dict[str, Any], depth: int = 0) -> Content:
    kind = payload.get("type")
    if kind == TEXT:
        return Content(as_text(payload.get("content")), [])
    if kind == RICH_TEXT:
        return _rich_text(payload)
    if kind == FORWARD:
        return _forward(payload, depth)
    if kind == CARD and (plain := as_text(payload.get("plain"))):
        return Content(plain, [])
    label = _ATTACHMENTS.get(kind) if isinstance(kind, int) else None
    name = as_text(payload.get("name"))[:200] or label or "unsupported message"
    caption = as_text(payload.get("caption"))
    if kind in (IMAGE, GIF, FILE):
        return _attached(caption, name, payload, "file" if kind == FILE else "image")
    return Content(caption, [name])


def read_quote(payload: dict[str, Any]) -> tuple[Quote | None, Content]:
    """Read the quoted message, and what came with it."""
    reply = as_object(payload.get("reply"))
    if not reply:
        return None, Content("", [])
    quoted = as_object(reply.get("payload"))
    content = read_content(quoted) if quoted else Content("", [])
    message_id = reply.get("message_id")
    quote = Quote(
        message_id=str(message_id) if type(message_id) is int else as_text(message_id) or None,
        author=as_text(reply.get("from_name")) or as_text(reply.get("from_uid")),
        text=content.text,
    )
    return quote, content


def _attached(text: str, name: str, fields: dict[str, Any], kind: Literal["image", "file"]) -> Content:
    url = as_text(fields.get("url")).strip()
    if not 0 < len(url) <= _URL_LENGTH:
        return Content(text, [name])
    return Content(text, [], (Attachment(name=name, url=url, kind=kind),))


def _rich_text(payload: dict[str, Any]) -> Content:
    pieces, images = [], []
    for block in as_objects(payload.get("content")):
        if block.get("type") == "text":
            pieces.append(as_text(block.get("text")))
        elif block.get("type") == "image":
            pieces.append(_IMAGE_PLACEHOLDER)
            images.append(_attached("", as_text(block.get("name"))[:200] or "image", block, "image"))
    return joined(as_text(payload.get("plain")) or "".join(pieces), images)


def _forward(payload: dict[str, Any], depth: int) -> Content:
    if depth == _FORWARD_DEPTH:
        return Content("", ["deeply nested forward"])
    names = {as_text(user.get("uid")): as_text(user.get("name")) for user in as_objects(payload.get("users"))}
    messages = as_objects(payload.get("msgs"))
    lines, parts = [], []
    for message in messages[:_FORWARD_MESSAGES]:
        sender = as_text(message.get("from_uid"))
        content = read_content(as_object(message.get("payload")), depth + 1)
        labels = [*(attachment.name for attachment in content.attachments), *content.unread]
        lines.append(f"{names.get(sender) or sender}: {content.text or ', '.join(labels)}")
        parts.append(content)
    text = "\n".join(lines)
    if len(messages) > _FORWARD_MESSAGES or len(text) > _FORWARD_LENGTH:
        parts.insert(0, Content("", ["the rest of a long forward"]))
    return joined(text[:_FORWARD_LENGTH], parts)
