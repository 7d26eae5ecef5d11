"""Which tests a change concerns, so that the whole suite needs to run only once."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from bot.verify.change import IMPORT, Change, File, grep
from bot.verify.old_tests import DECLARATIONS, RUNS_UNASKED, bound_name, patches_product
from bot.verify.paths import is_code, is_test
from bot.verify.runners import Status, TestResult
from bot.verify.suite import TestIndex
from bot.verify.syntax import Tokens, family_of, words
from bot.verify.trial import Trial
from bot.workspace.git import Git

# Only a report file tells of these, so there is no way to ask them for some tests.
CANNOT_SELECT = {"junit"}
IMPORTS = ("import", "use_", "future_import")


@dataclass(frozen=True)
class Selection:
    """Some tests, and the gates that it takes to run them."""

    tests: list[TestResult]
    gates: list[str]

    @classmethod
    def of(cls, trial: Trial, tests: Iterable[TestResult]) -> "Selection | None":
        """Select these tests of a trial. None if a runner can't be told to run just these."""
        wanted = {test.id: test for test in tests}
        holding = [key for key, run in trial.runs.items() if any(test.id in wanted for test in run.tests)]
        if not all(test.file for test in wanted.values()) or any(
            set(trial.runs[key].runners) <= CANNOT_SELECT for key in holding
        ):
            return None
        # A gate that names no tests may build what the others need, or be the proof itself.
        gates = [key for key, run in trial.runs.items() if key in holding or not run.runners]
        return cls(list(wanted.values()), gates)

    def completed(self, trial: Trial, like: Trial) -> Trial:
        """The trial with the results of `like` for the tests and gates that were left out."""
        wanted, runs = {test.id for test in self.tests}, dict(trial.runs)
        for command, whole in like.runs.items():
            if command not in self.gates:
                runs[command] = whole
            elif run := runs.get(command):
                ran = [test for test in run.tests if test.id in wanted or test.status is not Status.SKIPPED]
                known = wanted | {test.id for test in ran}
                rest = [test for test in whole.tests if test.id not in known]
                runs[command] = run.model_copy(update={"tests": ran + rest})
        return Trial(runs=runs)


@dataclass
class Reach:
    """Where the edits to test files may affect tests that were not edited themselves."""

    everywhere: bool = False
    places: set[str] = field(default_factory=set)  # files, and folders that end in a slash
    adds_data: bool = False  # any test may find a new file

    def covers(self, test: TestResult) -> bool:
        return not test.file or f"./{test.file}".startswith(tuple(self.places))


async def reach_of(git: Git, change: Change) -> Reach:
    reach = Reach(everywhere=bool(change.having("gate")))
    for file in change.test_files:
        path = PurePosixPath(file.path)
        if file.role == "source":
            reach.places.add(f"./{path}")
        elif path.name in ("conftest.py", "__init__.py"):
            reach.places |= {_folder(path.parent)} if file.old.code != file.new.code else set()
        elif not is_code(file.path):
            _add_data(reach, file)
        elif not (file.old.suite.tests or file.new.suite.tests):
            reach.everywhere = True  # a helper, which a runner may load by itself
        elif patches_product(file, change):
            reach.everywhere = True
        elif edits := await asyncio.to_thread(_edits_to_support, file):
            # Python's and Mocha's test files share one process, so a statement in one can act on all.
            shares_process = (
                family_of(file.path) == "python" or "mocha" in file.new.text or "chai" in file.new.text
            )
            reach.everywhere |= shares_process and not all(_only_defines(*each) for each in edits)
            reach.places |= {_folder(path.parent) if path.suffix == ".go" else f"./{path}"}
            reach.places |= {f"./{each}" for each in await _users_of(git, change, path)}
    return reach


def concerned_tests(
    change: Change, reach: Reach, base: Trial, head: Trial
) -> tuple[Selection | None, Selection | None]:
    """The tests that the change may affect other than through the product: of the base, and of the head."""
    if reach.everywhere:
        return None, None
    touched = {file.path for file in change.test_files}
    kept = {each for old, new in change.pairs.items() if old.text == new.text for each in (old, new)}

    def is_concerned(test: TestResult, index: TestIndex) -> bool:
        return reach.covers(test) or (test.file in touched and index.code_for(test) not in kept)

    old = [test for test in base.tests.values() if is_concerned(test, change.old_index)]
    new = [
        test
        for test in head.tests.values()
        if is_concerned(test, change.new_index) or base.status_of(test) is not test.status
    ]
    return Selection.of(base, old), Selection.of(head, new)


def _folder(path: PurePosixPath) -> str:
    return f"./{path}/" if path.parts else "./"


def _add_data(reach: Reach, file: File) -> None:
    path = PurePosixPath(file.path)
    if not file.old.exists:
        reach.adds_data = True
    elif path.parent.name == "__snapshots__":
        reach.places.add(f"./{path.parent.parent / path.stem}")
    elif "testdata" in path.parts:
        reach.places.add(_folder(PurePosixPath(*path.parts[: path.parts.index("testdata")])))
    else:
        reach.everywhere = True


def _edits_to_support(file: File) -> list[tuple[str, Tokens]]:
    """The edited statements outside tests, without those that only bring a new name."""
    old, new = set(file.old.suite.support), set(file.new.suite.support)
    old_imports, new_imports = (
        {token for kind, code in each if kind.startswith(IMPORTS) for token in code} for each in (old, new)
    )
    known = words(file.old.code)

    def brings_new_name(kind: str, code: Tokens) -> bool:
        name = bound_name(code) or (code[0] if "=" in code[1:2] else "")
        return _only_defines(kind, code) and name not in known - old_imports

    gone = [
        (kind, code)
        for kind, code in old - new
        if not (kind.startswith(IMPORTS) and set(code) <= new_imports)
    ]
    return gone + [each for each in new - old if not brings_new_name(*each)]


def _only_defines(kind: str, code: Tokens) -> bool:
    is_constant = "=" in code[:3] and "." not in code[:3] and "(" not in code
    is_import = "require" in code[:20] and code[0] == "const"
    return (kind.startswith((*DECLARATIONS, *IMPORTS)) or is_constant or is_import) and not words(
        code
    ) & RUNS_UNASKED


async def _users_of(git: Git, change: Change, path: PurePosixPath) -> set[str]:
    """The test files that import this one, or extend its class."""
    found = await grep(git, change.head, path.stem)
    return {place for place, line in found if is_test(place) and (IMPORT.search(line) or "extends" in line)}
