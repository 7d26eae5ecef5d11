"""Asking a gate for only some of its tests, and for the lines that they run."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from bot.verify.runners.reports import MAX_BYTES, MAX_FILES
from bot.verify.runners.results import TestResult
from bot.workspace.folders import read_inside

REPEAT = re.compile(r" #\d+$")  # what tells tests of the same name apart
LINE = re.compile(r"^(\d{1,9}) (.+)$", re.MULTILINE)


@dataclass(frozen=True)
class Focus:
    """The tests to run and the files to measure.

    A runner that can't select runs all its tests, and one that can't measure reports no lines.
    """

    tests: Sequence[TestResult]
    watched: Sequence[str] = ()  # the files whose executed lines are wanted

    def write(self, kit: Path, root: str) -> None:
        """Write the file that the probes read. `root` is where they see the repo."""
        names = defaultdict(list)
        for test in self.tests:
            names[str(test.file)].append(REPEAT.sub("", test.name))
        _write(kit / "focus.json", root, names, self.watched)

    def read_lines(self, home: Path, folder: Path, root: str) -> dict[str, list[int]]:
        """Read the executed lines of each watched file that was measured."""
        lines: dict[str, set[int]] = defaultdict(set)
        left, watched = MAX_BYTES, {f"{root}/{path}": path for path in self.watched}
        if Path(os.path.realpath(folder)).is_relative_to(home.resolve()):
            for path in islice(folder.glob("*.lines"), MAX_FILES):
                left -= len(data := read_inside(home, path, left) or b"")
                for number, file in LINE.findall(os.fsdecode(data)):
                    if file in watched:
                        lines[watched[file]].add(int(number))
        return {path: sorted(found - {0}) for path, found in lines.items()}


@dataclass(frozen=True)
class Watch:
    """The tests whose lines are wanted while the gate runs all its tests. Only Python's probes can tell."""

    tests: Mapping[str, Sequence[str]]  # their names, by file
    watched: Sequence[str]

    def has(self, name: str) -> bool:
        return any(name.partition("[")[0] in names for names in self.tests.values())

    def write(self, kit: Path, root: str) -> None:
        _write(kit / "watch.json", root, self.tests, self.watched)


def _write(file: Path, root: str, tests: Mapping[str, Sequence[str]], watched: Sequence[str]) -> None:
    names = {f"{root}/{path}": each for path, each in tests.items()}
    file.write_text(json.dumps({"tests": names, "watched": [f"{root}/{path}" for path in watched]}))
