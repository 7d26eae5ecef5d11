"""Results from the JUnit files that a repo names, for runners that have no probe."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

from wcmatch import glob

from bot.verify.runners.reports import MAX_BYTES, MAX_FILES
from bot.verify.runners.results import Case, Report, Status
from bot.workspace.folders import read_inside


def find_junit(tree: Path, patterns: Sequence[str]) -> dict[Path, int]:
    """The matching files, each with the time of its last change."""
    names = glob.iglob(patterns, root_dir=tree, flags=glob.GLOBSTAR | glob.DOTGLOB | glob.NODIR)
    return {tree / name: (tree / name).lstat().st_ctime_ns for name in islice(names, MAX_FILES)}


def read_junit(tree: Path, patterns: Sequence[str], before: Mapping[Path, int]) -> list[Report]:
    """Read the JUnit files that the gate wrote. One that was there `before` may be a committed one."""
    cases, left, ended = [], MAX_BYTES, True
    written = [path for path, time in find_junit(tree, patterns).items() if before.get(path) != time]
    for path in sorted(written):
        data = read_inside(tree, path, left) or b""
        left -= len(data)
        try:
            cases += list(parse_junit(data))
        except (ElementTree.ParseError, LookupError, ValueError):
            ended = False
    return [Report(runner="junit", cases=cases, ended=ended)] if written else []


def parse_junit(data: bytes) -> Iterator[Case]:
    for suite in ElementTree.fromstring(data).iter():
        for case in suite.findall("testcase"):
            problems = [*case.findall("failure"), *case.findall("error")]
            skipped = case.find("skipped") is not None or case.get("status") in ("notrun", "disabled")
            file = case.get("file") or suite.get("file")
            unless_failed = Status.SKIPPED if skipped else Status.PASSED
            yield Case(
                name=case.get("name", ""),
                status=Status.FAILED if problems else unless_failed,
                file=file and os.path.normpath(file),
                scope=case.get("classname") or suite.get("name"),
                message="\n".join(problem.get("message") or problem.text or "" for problem in problems),
            )
