"""Tests that were removed, skipped or loosened, by their text and by what ran."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from bot.domain.verdict import Finding
from bot.verify.change import Change, File
from bot.verify.loosening import loosened, was_absorbed
from bot.verify.paths import is_code
from bot.verify.runners import Status, TestResult
from bot.verify.suite import SKIPS, TestCode
from bot.verify.syntax import family_of
from bot.verify.trial import Trial

CHECK_LINE = re.compile(r"(?im)^(?!\s*(?:#|//)).*(?:assert|expect|should|^\s*(?:test|\[\[?|diff|grep|cmp) )")


@dataclass(frozen=True)
class Weakened:
    code: str  # of its finding
    name: str
    path: str | None


def flags_for(weakened: list[Weakened]) -> list[Finding]:
    """One flag for each test, so that each can be announced or put right by itself."""
    first = {(each.name, each.path): each for each in reversed(weakened)}
    return [
        Finding(code=each.code, facts={"test": each.name}, subjects=list(dict.fromkeys(filter(None, key))))
        for key, each in reversed(first.items())
    ]


def weakened_in_text(change: Change) -> Iterator[Weakened]:
    paired = set(change.pairs.values())
    added = [test for test in change.own_tests if test not in paired]
    for old in change.old_tests:
        new = change.pairs.get(old)
        if not new:
            if not was_absorbed(old, change.own_tests):
                yield Weakened("test_removed", old.name, old.path)
        elif new.skips > old.skips:
            yield Weakened("test_skipped", old.name, old.path)
        elif old.text != new.text and (how := loosened(old, new, added)):
            yield Weakened(f"loosened_{how}", old.name, old.path)
    arrived = {file.new.text for file in change.files if not file.old.exists}
    for file in change.having("test"):
        if file.old.exists and file.old.text not in arrived and (code := _whole_file(file)):
            yield Weakened(code, file.path, file.path)


def _whole_file(file: File) -> str | None:
    if not family_of(file.path):
        before, after = (len(CHECK_LINE.findall(each.text)) for each in (file.old, file.new))
        return "loosened_fewer" if is_code(file.path) and after < before else None
    old, new = ([code for _, code in each.suite.support] for each in (file.old, file.new))
    # Only a mark that covers old tests: a new class may bring its own.
    known = set(old)
    marks = [code for code in new if code not in known and SKIPS.search(" ".join(code))]
    covering = any(code[0] in ("pytestmark", "xdescribe") for code in marks)
    return "test_skipped" if covering and file.old.suite.tests else None


def no_longer_run(change: Change, base: Trial, head: Trial) -> Iterator[Weakened]:
    """Tests that pass on the base and have no successor that passes on the head."""
    fresh = [test for test in head.having(Status.PASSED) if test.id not in base.tests]
    successors: dict[TestCode | None, list[TestResult]] = defaultdict(list)
    for test in fresh:
        successors[change.new_index.code_for(test)].append(test)
    edited = {file.path for file in change.files}
    for test in base.having(Status.PASSED):
        if (status := head.status_of(test)) in (Status.PASSED, Status.FAILED):
            continue
        old = change.old_index.code_for(test)
        name = old.name if old else test.name
        if status is Status.SKIPPED:
            yield Weakened("test_skipped", name, test.file)
        elif old and old not in change.pairs:
            continue  # its text has said what became of it
        elif old and successors[change.pairs[old]]:
            successors[change.pairs[old]].pop()
        elif successor := _successor(test, successors[None], test.file in edited and not old):
            successors[None].remove(successor)
        else:
            yield Weakened("test_not_run", name, test.file)


def _successor(test: TestResult, fresh: list[TestResult], any_of_its_file: bool) -> TestResult | None:
    """The same test in another file, another case of the same test, or else another test of its file."""
    near = [each for each in fresh if each.file == test.file]
    fitting = [each for each in fresh if each.name == test.name]
    fitting += [each for each in near if _stem(each) == _stem(test)]
    return next(iter(fitting + (near if any_of_its_file else [])), None)


def _stem(test: TestResult) -> str:
    return re.sub(r"\d+", "", re.split(r"[\[/(]", test.name)[0])
