"""Text on its way to multica, and back."""

import contextlib
import json
import re
from typing import Any

# Each match ends where a zero-width space leaves multica and its agents nothing to act on.
ACTIVE = re.compile(r"mention(?=\\?:\\?/)|notify-target(?=[:：])|\A\s*/(?=note)", re.IGNORECASE)
OBJECT_START = re.compile(r"^[ \t]*(?=\{)", re.MULTILINE)
OPEN_FENCE = re.compile(r"```\w{0,10}\Z")
MAX_TRIED = 200


def defused(text: str) -> str:
    """It runs no other agent, names no notify target, and is no note."""
    return ACTIVE.sub("\\g<0>\u200b", text.replace("\0", ""))


def ending_json(text: str) -> dict[str, Any] | None:
    """The last JSON object that starts a line, in a code block or not."""
    return _last_object(text)[0]


def in_words(text: str) -> str:
    """The text for people: its ending JSON gives way to the summary and the question in it."""
    found, start, end = _last_object(text)
    if found is None:
        return text
    said = [value for key in ("summary", "question") if isinstance(value := found.get(key), str)]
    before, after = OPEN_FENCE.sub("", text[:start].rstrip()), text[end:].strip().removeprefix("```")
    return " ".join(filter(None, (each.strip() for each in (before, *said, after))))


def _last_object(text: str) -> tuple[dict[str, Any] | None, int, int]:
    """The object, and where it starts and ends."""
    found, begun, done = None, 0, 0
    for start in list(OBJECT_START.finditer(text))[-MAX_TRIED:]:
        if start.end() >= done:
            with contextlib.suppress(ValueError, RecursionError):
                # Not strict: multica's own copy of a run's output has its escaped line breaks undone.
                found, done = json.JSONDecoder(strict=False).raw_decode(text, start.end())
                begun = start.end()
    return found, begun, done
