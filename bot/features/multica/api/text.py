"""Text on its way to multica, and back."""

import re

from bot.agents.json_text import last_object

# Each match ends where a zero-width space leaves multica and its agents nothing to act on.
ACTIVE = re.compile(r"mention(?=\\?:\\?/)|notify-target(?=[:：])|\A\s*/(?=note)", re.IGNORECASE)
OPEN_FENCE = re.compile(r"```\w{0,10}\Z")


def escape(text: str) -> str:
    """Alter text so that it runs no other agent, names no notify target, and is no note."""
    return ACTIVE.sub("\\g<0>\u200b", text.replace("\0", ""))


def without_json(text: str) -> str:
    """The text for people: its ending JSON gives way to the summary and the question in it."""
    found, start, end = last_object(text)
    if found is None:
        return text
    said = [value for key in ("summary", "question") if isinstance(value := found.get(key), str)]
    before, after = OPEN_FENCE.sub("", text[:start].rstrip()), text[end:].strip().removeprefix("```")
    return " ".join(filter(None, (each.strip() for each in (before, *said, after))))
