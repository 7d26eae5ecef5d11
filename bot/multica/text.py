"""Text on its way to multica, and back."""

import contextlib
import json
import re
from typing import Any

# Each match ends where a zero-width space leaves multica and its agents nothing to act on.
ACTIVE = re.compile(r"mention(?=\\?:\\?/)|notify-target(?=[:：])|\A\s*/(?=note)", re.IGNORECASE)
OBJECT_START = re.compile(r"^[ \t]*(?=\{)", re.MULTILINE)
MAX_TRIED = 200


def defused(text: str) -> str:
    """It runs no other agent, names no notify target, and is no note."""
    return ACTIVE.sub("\\g<0>\u200b", text.replace("\0", ""))


def ending_json(text: str) -> dict[str, Any] | None:
    """The last JSON object that starts a line, in a code block or not."""
    found, done = None, 0
    for start in list(OBJECT_START.finditer(text))[-MAX_TRIED:]:
        if start.end() >= done:
            with contextlib.suppress(ValueError, RecursionError):
                found, done = json.JSONDecoder().raw_decode(text, start.end())
    return found
