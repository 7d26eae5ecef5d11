"""The words and phrases that the rules look for. No decisions are made here.

Phrases are regular expressions over normalised, lower-case prose, in which `§` stands for a repo,
`¤` for quoted text or code, and `†` for a task id.
"""

import re
from collections.abc import Iterator
from functools import cached_property

REPO, QUOTED, TASK = "§", "¤", "†"
HAN = "\u3400-\u9fff"


class Phrases:
    """A pattern that is compiled on first use, so that importing the vocabulary is quick."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        # In ASCII mode a Chinese character ends an English word.
        return re.compile(self.pattern, re.ASCII | re.IGNORECASE)

    def match(self, text: str, start: int = 0) -> re.Match[str] | None:
        return self.compiled.match(text, start)

    def fullmatch(self, text: str, start: int = 0) -> re.Match[str] | None:
        return self.compiled.fullmatch(text, start)

    def search(self, text: str) -> re.Match[str] | None:
        return self.compiled.search(text)

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        return self.compiled.finditer(text)

    def sub(self, replacement: str, text: str) -> str:
        return self.compiled.sub(replacement, text)


def words(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


def either(*lines: str) -> str:
    """Join alternatives into one group."""
    return f"(?:{'|'.join(lines)})"


def phrases(*lines: str) -> Phrases:
    return Phrases(either(*lines))
