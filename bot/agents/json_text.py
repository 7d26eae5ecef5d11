"""Finding the JSON with which a model ends its text."""

import contextlib
import json
import re
from typing import Any

OBJECT_START = re.compile(r"^[ \t]*(?=\{)", re.MULTILINE)
MAX_TRIED = 200


def ending_json(text: str) -> dict[str, Any] | None:
    """The last JSON object that starts a line, in a code block or not."""
    return last_object(text)[0]


def last_object(text: str) -> tuple[dict[str, Any] | None, int, int]:
    """Find the last JSON object that starts a line, and where it starts and ends."""
    found, begun, done = None, 0, 0
    for start in list(OBJECT_START.finditer(text))[-MAX_TRIED:]:
        if start.end() >= done:
            with contextlib.suppress(ValueError, RecursionError):
                # Not strict: a server's copy of the text may have its escaped line breaks undone.
                found, done = json.JSONDecoder(strict=False).raw_decode(text, start.end())
                begun = start.end()
    return found, begun, done
