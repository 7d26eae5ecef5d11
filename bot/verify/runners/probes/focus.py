"""Which tests to run and which files to measure, if the verifier has asked for only some."""

from __future__ import annotations

import os
from json import load
from os import write  # bound now: tests patch and fake the file system

KIT = __file__.rsplit(os.sep, 2)[0]


class Focus:
    def __init__(self, tests: dict[str, list[str]], watched: list[str]) -> None:
        self.tests, self.watched = tests, watched  # the tests' names are by file
        self._stems = {(file, name.partition("[")[0]) for file, names in tests.items() for name in names}

    @classmethod
    def read(cls, name: str = "focus.json") -> Focus | None:
        if not os.access(f"{KIT}/{name}", os.R_OK):
            return None
        with os.fdopen(os.open(f"{KIT}/{name}", os.O_RDONLY)) as file:  # pathlib is slow to import
            return cls(**load(file))

    def has(self, file: str, name: str) -> bool:
        """Whether this test is wanted. One row of a table stands for all of them."""
        return (os.path.realpath(file), name.partition("[")[0]) in self._stems


class Lines:
    """Records executed lines as they come. Line 0 says only that the file was measured."""

    def __init__(self) -> None:
        self._file = os.open(f"{KIT}/reports/{os.urandom(8).hex()}.lines", os.O_WRONLY | os.O_CREAT, 0o600)
        self._seen: set[tuple[str, int]] = set()

    def add(self, file: str, line: int) -> None:
        if (file, line) not in self._seen:
            self._seen.add((file, line))
            write(self._file, f"{line} {file}\n".encode(errors="surrogateescape"))
