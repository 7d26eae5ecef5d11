"""The base's tests against the head's code, which shows whatever an edit to the tests has hidden."""

import asyncio
import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from bot.verify.change import Change, File, Version
from bot.verify.commands import runs_no_tests
from bot.verify.embedded import graft
from bot.verify.loosening import avoids_input, only_values_changed, same_expectations
from bot.verify.paths import is_code
from bot.verify.runners import Status, TestResult
from bot.verify.suite import TestCode, TestIndex, read_suite
from bot.verify.syntax import Tokens, family_of, words
from bot.verify.trial import Trial
from bot.verify.weakening import Weakened
from bot.workspace.git import Git

# Statements that do nothing until a test names them.
DECLARATIONS = (
    "import",
    "use_",
    "package_",
    "function_",
    "decorated_",
    "type_",
    "interface_",
    "struct_",
    "method_",
)
MAX_FILES = 20
ASSIGNS_TO = re.compile(r"(?<!\. )\b(\w+)(?: \. \w+)+ = |(?<!\. )\bsetattr \( (\w+)")
OLD_SIGNATURE = re.compile(r"^TypeError: .*missing \d+ required")
NUMBERED_ROW = re.compile(r"(.+\.(?:java|kt)::[^\[]+\[)\d+\]")  # as JUnit names them
RUNS_UNASKED = {"autouse", "TestMain", "init", "setup_module", "setUpModule", "setUp", "setup_method"}
RUNS_UNASKED |= {
    when + what for when in ("Before", "After") for what in ("", "Each", "All", "Class", "Method", "Test")
}


@dataclass
class Comparison:
    """The old tests that fail on the head's code."""

    replaced: list[str] = field(default_factory=list)  # by an expectation that fails on the base
    hidden: list[Weakened] = field(default_factory=list)


def with_old_tests(change: Change) -> dict[str, Version | str]:
    """The files to put back so that the old tests meet the new code. Empty if they already do."""
    files = [*change.test_files, *change.having("gate")]
    if not (change.code or change.having("manifest")) or all(_only_adds(file, change) for file in files):
        return {}
    return {
        file.path: graft(file.path, file.new.text, file.old.text) if file.role == "source" else file.old
        for file in files
        if file.role != "source" or file.new.exists
    }


def _only_adds(file: File, change: Change) -> bool:
    if file.role == "gate" or PurePosixPath(file.path).name in ("conftest.py", "__init__.py"):
        return False
    if not family_of(file.path):
        return not file.old.exists
    if patches_product(file, change):
        return False
    old, new = file.old.suite, file.new.suite
    if file.role == "test" and file.new.exists and not new.tests:
        return False  # a helper, which a runner may load by itself
    if any(test not in change.pairs or change.pairs[test].text != test.text for test in old.tests):
        return False
    if file.role == "source":
        return bool(new.tests) and "```" not in file.old.text
    known = words(file.old.code)
    added = set(new.support) - set(old.support)
    return set(old.support) <= set(new.support) and all(
        kind.startswith(DECLARATIONS) and not words(code) & RUNS_UNASKED and bound_name(code) not in known
        for kind, code in added
    )


def bound_name(statement: Tokens) -> str:
    """The name that an import binds. A function that takes an old name shows in the tests that use it."""
    names = [token for token in statement if token.isidentifier() and token != "from"]
    return names[-1] if "import" in statement[:8] else ""


async def mended_tests(git: Git, change: Change, base: Trial, head: Trial) -> list[TestCode]:
    """The code of the old tests that fail on the base and pass on the head."""
    mended = [test for test in head.having(Status.PASSED) if base.status_of(test) is Status.FAILED]
    found: list[TestCode] = []
    for path in sorted({test.file for test in mended if test.file})[:MAX_FILES]:
        suite = await asyncio.to_thread(read_suite, path, await git.read_text(change.head, path) or "")
        found += filter(None, map(TestIndex(suite.tests).code_for, mended))
    return found


def patches_product(file: File, change: Change) -> bool:
    """Whether a new or edited Python test assigns to something imported, which later tests then see."""
    if family_of(file.path) != "python":
        return False
    imported = {token for kind, code in file.new.suite.support if kind.startswith("import") for token in code}
    bodies = (" ".join(test.body) for test in change.own_tests if test.path == file.path)
    return any(imported.intersection(names) for body in bodies for names in ASSIGNS_TO.findall(body))


def regressions(base: Trial, old: Trial) -> list[TestResult]:
    return [test for test in old.having(Status.FAILED) if base.status_of(test) is Status.PASSED]


def red_gates(base: Trial, old: Trial) -> list[str]:
    """Gates that tell only their exit status, and are red with the old tests."""
    silent = (command for command, run in base.runs.items() if not run.runners and not runs_no_tests(command))
    return [command for command in silent if base.green(command) and not old.green(command)]


def _rows_in_place_of(test: TestResult, head: Trial) -> list[TestResult]:
    """The test itself, or all rows of its table if they are known only by a position, which edits shift."""
    numbered = NUMBERED_ROW.fullmatch(test.id)
    if not numbered:
        return [test]
    return [each for each in head.having(Status.PASSED) if each.id.startswith(numbered[1])]


def compare(change: Change, base: Trial, old: Trial, head: Trial, without: Trial) -> Comparison:
    """Sort the old tests that fail on the new code into hidden and replaced ones.

    `without` ran the head's tests on the base's code.
    """
    comparison = Comparison()
    fresh = [test for test in head.having(Status.PASSED) if test.id not in base.tests]
    for test in regressions(base, old):
        before = change.old_index.code_for(test)
        after = change.pairs.get(before) if before else None
        if head.status_of(test) is Status.FAILED:
            continue
        if head.status_of(test) is Status.PASSED:
            successors = _rows_in_place_of(test, head)
        elif before:
            successors = [each for each in fresh if after and change.new_index.code_for(each) is after]
        else:
            successors = [each for each in fresh if each.file == test.file]
        name = before.name if before else test.name
        demanding = any(without.status_of(each) in (Status.FAILED, None) for each in successors)
        if demanding and not (before and after and avoids_input(before, after)):
            # One that only called an old name or signature was adapted, and expects what it did.
            adapted = test.missing_name or OLD_SIGNATURE.search(test.message)
            if not (adapted and before and after and same_expectations(before, after)):
                comparison.replaced.append(name)
        else:
            comparison.hidden.append(Weakened("hidden_failure", name, test.file))
    for command in red_gates(base, old):
        unread = [file for file in change.having("test") if is_code(file.path) and not file.old.suite.tests]
        dodged = any(avoids_input(before, after) for before, after in change.pairs.items())
        exact = all(only_values_changed(file.old.text, file.new.text) for file in unread)
        if exact and not dodged and not without.green(command):
            comparison.replaced.append(command)
        else:
            comparison.hidden.append(Weakened("hidden_failure", command, None))
    return comparison
