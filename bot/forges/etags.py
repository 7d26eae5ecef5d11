"""Answers kept for conditional requests."""

from collections import OrderedDict
from typing import NamedTuple

CAPACITY = 16 * 2**20
# The key, the tag and Python's own bookkeeping, so that empty answers are bounded too.
ENTRY_SIZE = 1024


class Tagged(NamedTuple):
    etag: str
    content: bytes


class ETagCache:
    """Holds about `capacity` bytes, and drops what was used longest ago."""

    def __init__(self, capacity: int = CAPACITY) -> None:
        self._room = capacity
        self._entries: OrderedDict[str, Tagged] = OrderedDict()

    def get(self, key: str) -> Tagged | None:
        if key in self._entries:
            self._entries.move_to_end(key)
        return self._entries.get(key)

    def put(self, key: str, entry: Tagged) -> None:
        if old := self._entries.pop(key, None):
            self._room += _size(old)
        self._entries[key] = entry
        self._room -= _size(entry)
        while self._room < 0:
            self._room += _size(self._entries.popitem(last=False)[1])


def _size(entry: Tagged) -> int:
    return ENTRY_SIZE + len(entry.content)
