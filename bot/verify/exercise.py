"""Whether the proving tests run the changed code, and notice what it computes."""

import asyncio
import re
import time
from collections import defaultdict
from dataclasses import dataclass, field

from bot.domain.verdict import Finding
from bot.verify.change import Change, File
from bot.verify.mutants import Mutant, changed_functions, has_other_effects, mutants_of
from bot.verify.paths import is_code
from bot.verify.proof import Proof, behaviour
from bot.verify.runners import Status, Watch
from bot.verify.selection import Selection
from bot.verify.syntax import family_of
from bot.verify.trial import Trial
from bot.verify.variants import Variants

MAX_MUTANTS = 30
MAX_WATCHED = 200
SEES_TRACING = re.compile(r"gettrace|f_trace")


@dataclass
class Exercise:
    passes_alone: bool = True  # the proving tests pass without the rest of the suite
    executed: dict[str, list[int]] = field(default_factory=dict)  # of the changed lines
    missing: Finding | None = None  # why the proof doesn't count after all
    notes: list[Finding] = field(default_factory=list)


def own_tests_to_watch(change: Change) -> Watch | None:
    """Ask for the lines of changed Python code that the change's own tests run in the gate."""
    is_python = all(family_of(file.path) == "python" for file in change.code)
    if not (change.code and is_python) or any(SEES_TRACING.search(file.new.text) for file in change.files):
        return None
    names = defaultdict(list)
    for test in change.own_tests:
        names[test.path].append("::".join((*test.scope, test.name)))
    return Watch(names, [file.path for file in change.code][:MAX_WATCHED])


def seen_in_gate(change: Change, proof: Proof) -> dict[str, list[int]] | None:
    """Give the changed lines that the proving tests ran in the gate, if `exercise` could add nothing to that.

    That takes a proof by assertion, and a change that lies wholly inside functions that those tests ran.
    """
    if not (proof.by_assertion and all(test.executed for test in proof.results)):
        return None
    executed = {}
    for file in change.code:
        ran = {line for test in proof.results for line in test.executed.get(file.path, [])}
        bodies = (file.new.lines_of(function.where) for function in changed_functions(file))
        entered = {line for body in bodies if not ran.isdisjoint(body) for line in body}
        if not (entered and entered >= file.changed_lines):
            return None
        executed[file.path] = sorted(ran & file.changed_lines)
    return executed


async def exercise(change: Change, variants: Variants, head: Trial, proof: Proof) -> Exercise:
    """Run the proving tests by themselves with coverage, and on mutants where that leaves a doubt."""
    code = [file for file in change.code if file.new.exists and is_code(file.path)]
    known = {file.path: file for file in code if family_of(file.path)}
    result = Exercise()
    if unknown := [file.path for file in code if file.path not in known]:
        result.notes.append(Finding(code="language_unchecked", subjects=unknown))
    if not (only := proof.results and Selection.of(head, proof.results)):
        result.notes += [Finding(code="not_selectable")] if known and proof.results else []
        return result
    control, executed = await variants.measure(only, list(known)[:MAX_WATCHED])
    if any(control.status_of(test) is not Status.PASSED for test in only.tests):
        return Exercise(passes_alone=False, notes=[*result.notes, Finding(code="not_selectable")])
    # Where a language's other files were measured, this one was never loaded.
    measured = set(map(family_of, executed))
    executed = {
        path: executed.get(path, []) for path in list(known)[:MAX_WATCHED] if family_of(path) in measured
    }
    ran, mutants = await asyncio.to_thread(_reached, change, known, executed)
    if mutants and not (ran and proof.by_assertion):
        survivors = await _survivors(variants, only, mutants, control.seconds)
        if survivors is None and not ran:
            executed = {}  # The tests do run the code, where coverage can't see it.
        elif survivors is not None:
            _judge(
                result,
                proof,
                survivors,
                mutants,
                await asyncio.to_thread(_is_only_logic, change),
                ran=ran or not executed,
            )
    result.executed = {
        path: sorted(known[path].changed_lines.intersection(lines)) for path, lines in executed.items()
    }
    if unmeasured := [path for path in known if path not in executed]:
        result.notes.append(Finding(code="not_measured", subjects=unmeasured))
    return result


def _reached(
    change: Change, files: dict[str, File], executed: dict[str, list[int]]
) -> tuple[bool, list[Mutant]]:
    """Whether a changed function is known to have run, and the mutants that the tests could notice."""
    lines = {path: set(numbers) for path, numbers in executed.items()}
    ran = any(
        not lines[path].isdisjoint(files[path].new.lines_of(function.where))
        for path in lines
        for function in changed_functions(files[path])
    )
    mutants = mutants_of(change)
    if ran:
        mutants = [
            each for each in mutants if not lines.get(each.file.path, set(each.lines)).isdisjoint(each.lines)
        ]
    return ran, mutants


async def _survivors(
    variants: Variants, only: Selection, mutants: list[Mutant], seconds: float
) -> list[Mutant] | None:
    """The mutants that were tried and passed the tests. None as soon as a test notices one."""
    survivors, deadline = [], time.monotonic() + variants.policy.mutation_seconds
    for mutant in mutants[:MAX_MUTANTS]:
        if time.monotonic() >= deadline:
            break
        trial = await variants.run({mutant.file.path: mutant.text}, only, seconds=20 + 10 * seconds)
        statuses = {trial.status_of(test) for test in only.tests}
        if Status.FAILED in statuses or trial.timed_out:
            return None
        # One that doesn't build says nothing either way.
        survivors += [mutant] if statuses == {Status.PASSED} else []
    return survivors


def _is_only_logic(change: Change) -> bool:
    return not any(map(has_other_effects, behaviour(change)))


def _judge(
    result: Exercise,
    proof: Proof,
    survivors: list[Mutant],
    mutants: list[Mutant],
    is_only_logic: bool,
    *,
    ran: bool,
) -> None:
    """Judge a proof that noticed no mutant. It fails only if they stand for all that the change does."""
    places = list(dict.fromkeys(each.place for each in survivors))
    is_complete = set(places) == {each.place for each in mutants}
    if is_complete and is_only_logic:
        code = "ignores_result" if ran else "not_executed"
        result.missing = Finding(code=code, subjects=proof.tests, facts={"places": places})
    elif places:
        result.notes.append(Finding(code="mutants_survived", subjects=places))
    else:
        result.notes.append(Finding(code="not_mutated"))
