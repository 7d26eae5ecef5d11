"""Whether some test fails without the change and passes with it, and for the right reason."""

import asyncio
import re
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from bot.domain.verdict import Finding
from bot.verify.change import Change, File
from bot.verify.commands import runs_no_tests
from bot.verify.embedded import graft
from bot.verify.emptying import emptied, idle_parameters, new_names
from bot.verify.languages.interface import Strength
from bot.verify.paths import is_code, is_manual
from bot.verify.runners import Status, TestResult
from bot.verify.selection import Selection
from bot.verify.suite import TestCode
from bot.verify.syntax import family_of, words
from bot.verify.trial import Trial
from bot.verify.trial_pool import Files, TrialPool

READS = re.compile(
    r"\b(?:open|read_text|read_bytes|[rR]eadFile\w*|read_to_string|include_str|ParseFile|grep|cat)\b"
)
INSPECTS = re.compile(r"\b(?:getsource\w*|__code__|get_instructions)\b|\?raw['\"]")
# How a failure begins if the code threw, as opposed to an assertion that didn't hold.
CRASHED = re.compile(
    r"\A(?!Error: expect|[\w.]*(?:Assert|Comparison|Expectation|Failed))[\w.]*(?:Error|Exception)\b"
    r"|^panic: |not (?:yet )?implemented|^(?:index out of bounds|called `|attempt to )",
    re.MULTILINE,
)


@dataclass
class Proof:
    tests: list[str] = field(default_factory=list)
    missing: Finding | None = None  # why there is none
    notes: list[Finding] = field(default_factory=list)
    results: list[TestResult] = field(default_factory=list)  # of those tests, on the head
    by_assertion: bool = False  # on the old code an assertion fails, which a crash or a missing name is not


def behaviour(change: Change) -> list[File]:
    """The files in which the change may have changed what the product does."""
    loaded = [file for file in change.having("docs") if not is_manual(file.path) and not is_code(file.path)]
    # Beside code, a manifest is more likely to bring what the new tests need than the fix itself.
    return [*change.code, *loaded] or [file for file in change.having("manifest") if file.code_changed]


def without_code(change: Change) -> Files:
    """The files to put back, so that the head's tests meet the base's code."""
    reads = any(READS.search(file.added_text) for file in change.test_files)
    files: dict[str, File | str] = {}
    for file in behaviour(change):
        text = graft(file.path, file.old.text, file.new.text)
        if reads and (family := family_of(file.path)):
            # The new code as a comment: a test that only searches for it then passes.
            text += "".join(
                f"\n{'#' if family == 'python' else '//'} {line}" for line in file.added_text.splitlines()
            )
        files[file.path] = text if file.old.exists and text != file.old.text else file
    return {path: each if isinstance(each, str) else each.old for path, each in files.items()}


def own_results(change: Change, base: Trial, head: Trial) -> list[TestResult]:
    """The results of the tests that the change added or edited."""
    names, own = {test.name for test in base.tests.values()}, set(change.own_tests)
    unstable = unstable_rows(change, base, head)
    return [
        test
        for test in head.tests.values()
        if (test.name not in names and base.tests and test.id not in unstable)
        or change.new_index.code_for(test) in own
    ]


def unstable_rows(change: Change, base: Trial, head: Trial) -> set[str]:
    """The ids of rows that only look new, since their names hold something like the time of day."""
    renamed = {key.partition("[")[0] for key in base.tests.keys() - head.tests.keys() if "[" in key}
    edited = {test.name for test in change.own_tests}
    return {
        key
        for key in head.tests.keys() - base.tests.keys()
        if (stem := key.partition("[")[0]) in renamed and re.split("::|[.]", stem)[-1] not in edited
    }


def reads_source(text: str, change: Change) -> bool:
    """Whether a test looks at the text of the changed code."""
    if not (READS.search(text) or INSPECTS.search(text) or "String(" in text):
        return False
    names = [
        re.escape(PurePosixPath(file.path).name) for file in change.having("source") if is_code(file.path)
    ]
    source = "|".join([*(rf"\b{name}\b" for name in names), r"\w\.__file__"])
    for holder in re.findall(rf"(\w+)\s*:?=.*(?:{source})", text):
        source += rf"|\b{holder}\b"
    functions = "|".join(
        re.escape(each.name)
        for file in change.code
        for each in file.new.outline.definitions.values()
        if each.kind == "function" and each.name and family_of(file.path) == "js"
    )
    printed = functions and re.search(
        rf"\b(?:{functions})\.toString\(|String\((?:\w+\.)?(?:{functions})\)", text
    )
    lines = (line for line in text.splitlines() if READS.search(line))
    # Not in a pipe: there, grep reads what the program printed.
    read = any(re.search(rf"(?:{source})(?!.*\|\s*grep)", line) for line in lines)
    return bool(printed or read or INSPECTS.search(text))


@dataclass(frozen=True)
class _PassingTest:
    """Something that passes on the head: a test, or a whole gate that tells only its exit status."""

    name: str
    result: TestResult | None
    text: str
    code: list[TestCode]
    own: bool

    def status_in(self, trial: Trial) -> Status | None:
        if self.result:
            return trial.status_of(self.result)
        if self.name not in trial.runs:
            return None
        return Status.PASSED if trial.green(self.name) else Status.FAILED

    def lacks_a_name(self, trial: Trial) -> bool:
        return bool(self.result and trial.tests[self.result.id].missing_name)

    @property
    def asserts_something(self) -> bool:
        claims = (each.strength > Strength.EXISTS for test in self.code for each in test.assertions)
        return not self.code or any(claims) or any(test.name.startswith("Example") for test in self.code)


def _passing_tests(change: Change, base: Trial, head: Trial, flaky: list[str]) -> list[_PassingTest]:
    own = {test.id for test in own_results(change, base, head)}
    found, unstable = [], unstable_rows(change, base, head)
    for test in head.having(Status.PASSED):
        if test.id in unstable:
            continue
        code = change.new_index.code_for(test)
        is_own = test.id in own or base.status_of(test) is not Status.PASSED
        found.append(_PassingTest(test.name, test, code.text if code else "", [code] if code else [], is_own))
    # Beside a gate that names its tests, one that doesn't speaks only for tests that the first can't run.
    files = [file for file in change.test_files if not (head.tests and file.new.suite.tests)]
    text = "\n".join(file.added_text for file in files)
    found += [
        _PassingTest(command, None, text, [] if head.tests else change.own_tests, own=True)
        for command, run in head.runs.items()
        if run.status == 0 and not run.runners and not runs_no_tests(command) and (files or not head.tests)
    ]
    return [each for each in found if each.name not in flaky]


async def prove(
    change: Change, trials: TrialPool, base: Trial, head: Trial, without: Trial, flaky: list[str]
) -> Proof:
    """Look for a test that passes on the head and fails without the change.

    `without` ran the head's tests on the base's code.
    """
    passing = await asyncio.to_thread(_passing_tests, change, base, head, flaky)
    affected = [each for each in passing if each.status_in(without) in (Status.FAILED, None)]
    reading = await asyncio.to_thread(
        lambda: {each.text for each in affected if reads_source(each.text, change)}
    )
    readers = [each for each in affected if each.text in reading]
    affected = [each for each in affected if each.text not in reading]
    names = new_names(change)
    failing = [each for each in affected if each.status_in(without) is Status.FAILED]
    conclusive = [each for each in failing if not each.lacks_a_name(without) and not words(each.text) & names]
    if conclusive and not any(each.own for each in conclusive):
        # Perhaps a changed fixture makes an old test fail, and perhaps it was chance.
        again = await trials.run(
            await asyncio.to_thread(without_code, change), like=head, only=_selection(head, conclusive)
        )
        conclusive = [each for each in conclusive if each.status_in(again) is Status.FAILED]
    if conclusive:
        proof = _proven([each for each in conclusive if each.own] or conclusive)
        proof.by_assertion = any(not CRASHED.search(without.tests[each.id].message) for each in proof.results)
        return proof
    inconclusive = [each for each in affected if each.own]
    if inconclusive and without.timed_out and without.seconds > 5 * head.seconds:
        return replace(_proven(inconclusive, Finding(code="hangs_without")), by_assertion=True)
    if inconclusive:
        return await _prove_by_emptying(change, trials, head, inconclusive)
    if readers:
        return _unproven("reads_source", readers)
    if own := [each for each in passing if each.own and change.test_files]:
        return _unproven("passes_without", own)
    idle = [test.name for test in change.own_tests]
    return Proof(missing=Finding(code="tests_not_run" if idle else "no_tests", subjects=idle))


async def _prove_by_emptying(
    change: Change, trials: TrialPool, head: Trial, inconclusive: list[_PassingTest]
) -> Proof:
    """Empty the new code and see which tests notice. On the base they may only have missed a name."""
    names = new_names(change)
    asserting = [each for each in inconclusive if each.asserts_something or not names]
    if not asserting:
        return _unproven("asserts_nothing", inconclusive)
    ways = await asyncio.to_thread(list, emptied(change))
    if not ways and (idle := idle_parameters(change)):
        return Proof(missing=Finding(code="idle_parameters", subjects=idle))
    if not ways:
        return _proven(asserting, Finding(code="declarations_only"))
    for files in ways:
        trial = await trials.run(files, like=head, only=_selection(head, asserting))
        if noticing := [each for each in asserting if each.status_in(trial) is Status.FAILED]:
            return _proven(noticing, Finding(code="proved_by_emptying"))
        if all(each.status_in(trial) for each in asserting):
            return _unproven("passes_when_emptied", asserting)
    return _unproven("cannot_empty", asserting)


def _selection(head: Trial, passing: list[_PassingTest]) -> Selection | None:
    return Selection.of(head, [each.result for each in passing if each.result])


def _proven(passing: list[_PassingTest], *notes: Finding) -> Proof:
    gates = [each.name for each in passing if not each.result]
    tests = [each.name for each in passing if each.result]
    by_status = [] if tests else [Finding(code="proved_by_status", subjects=gates)]
    return Proof(tests, notes=[*notes, *by_status], results=[each.result for each in passing if each.result])


def _unproven(code: str, passing: list[_PassingTest]) -> Proof:
    return Proof(missing=Finding(code=code, subjects=[each.name for each in passing]))
