"""What a gate's run says about each test, worked out from its runners' reports."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import ClassVar

from pydantic import BaseModel

from bot.verify.runners.diagnostics import Diagnostic, read_diagnostics
from bot.workspace.sandbox import MAX_OUTPUT, Finished

MAX_MESSAGE = 2000

COLOUR = re.compile(r"\x1b\[[0-9;]*m")
MISSING_NAME = re.compile(
    r"""\A(?:ImportError|ModuleNotFoundError|NameError):
    # None or a list in the place of an object is a wrong value, not a missing name.
    | \AAttributeError:\ (?!'(?:NoneType|bool|bytes|dict|float|int|list|set|str|tuple)'\ object)
        .*(?:has\ no\ attribute|does\ not\ have\ the\ attribute)
    | \ATypeError:\ .*(?:unexpected\ keyword\ argument|positional\ arguments?\ but\ \d+\ .*given)
    | \A(?:TypeError:\ .*\ is\ not\ a\ (?:function|constructor)|ReferenceError:\ .*\ is\ not\ defined)
    | \A\w*Error\b.*(?:
        Cannot\ find\ (?:module|package)|does\ not\ provide\ an\ export\ named|Failed\ to\ load\ url
        | does\ not\ exist\ in\ the\ provided\ object
    )
    | \ACannot\ find\ module
    # Caught by toThrow or assert.throws, which expected another error.
    | (?:but\ got|Received\ message:|Error\ message:|\n\+\ +message:)\s+['"].*
        \ is\ not\ a\ (?:function|constructor)
    """,
    re.VERBOSE,
)


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"  # also xfail, todo and ignored


class TestResult(BaseModel, frozen=True):
    __test__: ClassVar[bool] = False  # pytest would collect it by its name

    id: str  # unique, and stable between runs and commits
    name: str  # without file or package, so it survives a file rename
    file: str | None  # relative to the repo's root
    status: Status
    message: str = ""
    missing_name: bool = False  # it failed only because a name doesn't exist yet
    executed: dict[str, list[int]] = {}  # the lines that it ran in each file, if it was watched


class GateRun(BaseModel, frozen=True):
    status: int | None  # None: it ran out of time
    output: str
    seconds: float
    runners: list[str]  # those seen to start; empty: only the exit status is known
    tests: list[TestResult]
    unloaded: list[str]  # files or packages that did not import, compile or collect
    cut_short: bool  # a runner started but never reported its end
    log: str = ""  # the id of its whole output, if it failed
    diagnostics: list[Diagnostic] = []  # of a red gate with no runner; empty: they can't all be read
    executed: dict[str, list[int]] = {}  # the lines that ran, of each watched file that was measured


class Case(BaseModel, frozen=True):
    """One test, as its runner told it."""

    name: str
    status: Status
    file: str | None = None
    scope: str | None = None  # what its id starts with, where that is not the file
    message: str = ""
    executed: dict[str, list[int]] = {}


class Report(BaseModel):
    """All that one start of one runner told."""

    runner: str
    cases: list[Case] = []
    unloaded: list[str] = []
    ended: bool = False


def gate_run(command: str, finished: Finished, reports: Sequence[Report], roots: Sequence[Path]) -> GateRun:
    """Build a gate's result from its runners' reports. They saw the repo under the paths in `roots`."""
    readable = finished.status and not reports and len(finished.output.encode()) < MAX_OUTPUT
    return GateRun(
        **finished.model_dump(),
        runners=sorted({report.runner for report in reports}),
        tests=_merged(test for report in reports for test in _tests(report, roots)),
        unloaded=sorted({_relative(path, roots) for report in reports for path in report.unloaded}),
        cut_short=not all(report.ended for report in reports),
        diagnostics=read_diagnostics(command, finished.output, roots) if readable else [],
    )


def _tests(report: Report, roots: Sequence[Path]) -> Iterator[TestResult]:
    files = {case.file: _relative(case.file, roots) for case in report.cases if case.file}
    scopes = {case.scope: _relative(case.scope, roots) for case in report.cases if case.scope}
    seen: Counter[tuple[str | None, str]] = Counter()
    for case in report.cases:
        file = files.get(case.file or "")
        scope = scopes.get(case.scope or "", file)
        seen[scope, case.name] += 1
        name = case.name if seen[scope, case.name] == 1 else f"{case.name} #{seen[scope, case.name]}"
        message = COLOUR.sub("", case.message).strip()[:MAX_MESSAGE] if case.status is Status.FAILED else ""
        yield TestResult(
            id=f"{scope}::{name}" if scope else name,
            name=name,
            file=None if file is None or file.startswith("/") else file,
            status=case.status,
            message=message,
            missing_name=bool(MISSING_NAME.search(message)),
            executed={_relative(path, roots): lines for path, lines in case.executed.items()},
        )


def _merged(tests: Iterable[TestResult]) -> list[TestResult]:
    """Merge the results of tests that ran twice: failed if either run did, and skipped if both were."""
    weight = [Status.SKIPPED, Status.PASSED, Status.FAILED].index
    by_id = {test.id: test for test in sorted(tests, key=lambda test: weight(test.status))}
    return [by_id[key] for key in sorted(by_id)]


def _relative(name: str, roots: Sequence[Path]) -> str:
    path = Path(os.path.normpath(name))
    return next((str(path.relative_to(root)) for root in roots if path.is_relative_to(root)), name)
