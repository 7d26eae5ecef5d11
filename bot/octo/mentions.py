"""Mentions, in and out. Octo counts their offsets in UTF-16 code units."""

import re
from typing import Any

from bot.domain.chat import Identity, Person, bare_uid
from bot.octo.payloads import as_object, as_objects, as_text

_ALL_AIS_UID = "-3"


def mention_field(text: str, person: Person | None) -> dict[str, Any]:
    """Build an outgoing payload's `mention`. Without one, Octo wakes any bot whose @uid is in the text."""
    if person is None:
        return {"uids": []}
    field: dict[str, Any] = {"uids": [person.uid]}
    if found := _written(person.name).search(text):
        field["entities"] = [
            {"uid": person.uid, "offset": _units(text[: found.start()]), "length": _units(found[0])}
        ]
    return field


def without_own_mention(text: str, payload: dict[str, Any], me: Identity) -> str:
    """Remove the bot's mention, with the one space or line break that set it apart."""
    spans = _entity_spans(text, payload, me)
    if not spans and (found := _written(me.name, me.uid).search(text)):
        spans = [found.span()]
    kept, position = "", 0
    for start, end in sorted(spans):
        if start < position:
            continue
        kept += text[position:start]
        position = end
        starts_line = not kept or kept.endswith("\n")
        following = text[end : end + 1]
        if following == "\n" and starts_line:
            position += 1
        elif following in ("", "\n"):
            kept = kept.removesuffix(" ")
        elif following.isspace() and (starts_line or kept[-1].isspace()):
            position += 1
    return kept + text[position:]


def is_broadcast(text: str, payload: dict[str, Any], me: Identity) -> bool:
    """Whether a payload addresses everyone. `uids` can't tell, since @all-AIs lists every bot there."""
    mention = as_object(payload.get("mention"))
    named = {bare_uid(as_text(entity.get("uid"))) for entity in _entities(payload)}
    to_all = _ALL_AIS_UID in named or any(mention.get(flag) == 1 for flag in ("all", "humans", "ais"))
    return to_all and bare_uid(me.uid) not in named and not _written(me.name, me.uid).search(text)


def mentioned_uids(payload: dict[str, Any]) -> list[str]:
    """List the bare uids that a payload addresses, by the rules of Octo's queue."""
    if "mention" in payload:
        listed = as_object(payload["mention"]).get("uids")
    else:
        listed = re.findall(r"@(\S+)", as_text(payload.get("content")))
    uids = [*(listed if isinstance(listed, list) else []), payload.get("robot_id")]
    return [bare_uid(uid) for uid in uids if isinstance(uid, str)]


def _entities(payload: dict[str, Any]) -> list[dict[str, Any]]:
    return as_objects(as_object(payload.get("mention")).get("entities"))


def _entity_spans(text: str, payload: dict[str, Any], me: Identity) -> list[tuple[int, int]]:
    """Find where the entities put the bot's mention, in code points. Those that miss an @ are dropped."""
    own = [e for e in _entities(payload) if bare_uid(as_text(e.get("uid"))) == bare_uid(me.uid)]
    if not own:
        return []
    index_at, units = {0: 0}, 0
    for index, character in enumerate(text, start=1):
        units += 2 if character > "\uffff" else 1
        index_at[units] = index
    spans = []
    for entity in own:
        offset, length = entity.get("offset"), entity.get("length")
        if isinstance(offset, int) and isinstance(length, int) and length > 1:
            start, end = index_at.get(offset), index_at.get(offset + length)
            if start is not None and end is not None and text[start] == "@":
                spans.append((start, end))
    return spans


def _written(*names: str) -> re.Pattern[str]:
    """Match @name, but not within an address, a package scope or a longer name."""
    choices = "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True) if name)
    return re.compile(rf"(?<!\w)@(?:{choices or '(?!)'})(?![\w/-])", re.ASCII)


def _units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
