"""Judging a commit against its base. This file knows the order of the checks; each has a file of its own."""

import asyncio
from collections.abc import Awaitable, Callable

from bot.domain.concurrency import both
from bot.domain.verdict import Check, Finding, Verification
from bot.verify.baseline import Baseline, baseline
from bot.verify.build_cache import BuildCache
from bot.verify.change import Change, read_change
from bot.verify.classes import misfits
from bot.verify.commands import runs_no_tests
from bot.verify.exercise import Exercise, exercise, own_tests_to_watch, seen_in_gate
from bot.verify.gates import judge_gates, why_red
from bot.verify.hunks import untested_hunks
from bot.verify.markers import rest_on_markers
from bot.verify.old_tests import compare, mended_tests, red_gates, regressions, with_old_tests
from bot.verify.policy import Policy
from bot.verify.proof import Proof, behaviour, own_results, prove, without_code
from bot.verify.runners import Status
from bot.verify.safety import find_unsafe
from bot.verify.selection import Selection, concerned_tests, reach_of
from bot.verify.tampering import tampering
from bot.verify.trial import Trial, merge_reruns
from bot.verify.trial_pool import TrialPool
from bot.verify.unwired import find_unwired
from bot.verify.variants import Variants
from bot.verify.weakening import Weakened, flags_for, no_longer_run, weakened_in_text
from bot.workspace.workspace import Workspace

__all__ = ["Baseline", "Policy", "baseline", "verify"]

CHECKS = ["safety", "gates", "class", "weakening", "proof", "coverage"]
# Reasons that running the rest of the suite too would not change.
SETTLED = (
    "passes_without",
    "asserts_nothing",
    "passes_when_emptied",
    "reads_source",
    "idle_parameters",
    "rests_on_marker",
)


async def verify(
    workspace: Workspace,
    head: str,
    policy: Policy,
    *,
    since: str | None = None,
    on_safe: Callable[[], object] = lambda: None,
) -> Verification:
    """Judge `head` against `workspace.base`. Only commits after `since` are searched for what is unsafe.

    `on_safe` is called once nothing unsafe is found, and the commit's code may run.
    """
    git, base = workspace.git, workspace.base
    result = Verification(commit=head, change_class=policy.change_class, verdict="unsafe")
    result.reasons, change = await both(
        find_unsafe(git, base, since or base, head, policy.protected), read_change(git, base, head, policy)
    )
    _record(result, "safety", result.reasons)
    if not result.reasons:
        on_safe()
        async with TrialPool(workspace, head, policy, own_tests_to_watch(change)) as trials:
            if await BuildCache(workspace).is_awaited():
                await trials.baseline
            await _Verifier(change, trials, result).run(trials.run({}))
    if policy.not_run:
        result.notes.append(Finding(code="environment.not_run", subjects=policy.not_run))
    done = {check.name: check for check in result.checks}
    result.checks = [done.get(name, Check(name=name, status="skipped")) for name in CHECKS]
    return result


def _record(result: Verification, name: str, against: list[Finding], detail: str = "") -> None:
    detail = " ".join(finding.text() for finding in against) or detail
    result.checks.append(Check(name=name, status="failed" if against else "passed", detail=detail))


def _failing_only_in(one: Trial, other: Trial) -> set[str]:
    return {test.name for test in one.having(Status.FAILED) if other.status_of(test) is Status.PASSED}


class _Verifier:
    """Runs the checks of one verification in order, and fills in its result."""

    def __init__(self, change: Change, trials: TrialPool, result: Verification) -> None:
        self.change, self.trials, self.policy, self.result = change, trials, trials.policy, result
        self.flaky: list[str] = []
        self._without: asyncio.Task[Trial] | None = None
        # The tests that the change concerns, on the head and on the base. None: all of them.
        self._new_tests: Selection | None = None
        self._old_tests: Selection | None = None
        self._adds_data = False

    async def run(self, first: Awaitable[Trial]) -> None:
        change, result = self.change, self.result
        needs_proof = self.policy.change_class == "behavior"
        base = await self.trials.baseline
        # Reading a large change takes seconds, which the bot's other work must not wait for.
        files = await asyncio.to_thread(with_old_tests, change)
        self.trials.selects = base.seconds >= self.policy.select_seconds
        if self.trials.selects:
            await self._select(base, await first)
        if needs_proof and behaviour(change):
            await self._start_without_code(base)
        old_tests = self.trials.run(files, like=base, only=self._old_tests) if files else None
        head = await self._gates(base, await first)
        weakened = await asyncio.to_thread(list, weakened_in_text(change))
        unfit = await asyncio.to_thread(misfits, change, self.policy.change_class)
        if not result.red:
            weakened += await asyncio.to_thread(list, no_longer_run(change, base, head))
            if old_tests:
                hidden, replaced = await self._compare_old_tests(base, head, await old_tests)
                weakened = hidden + weakened
                if replaced and self.policy.change_class == "refactor":
                    unfit = [Finding(code="expectation_changed", subjects=replaced)]
                else:
                    flagged = {each.name for each in weakened}
                    if unflagged := [name for name in replaced if name not in flagged]:
                        result.notes.append(Finding(code="expectation_replaced", subjects=unflagged))
            unfit = unfit or await self._new_behaviour_in_refactor(base, head)
        mended = await mended_tests(self.trials.workspace.git, change, base, head)
        result.flags = await asyncio.to_thread(tampering, change, self.policy.generated, mended) + flags_for(
            weakened
        )
        result.reasons += unfit
        _record(result, "class", unfit, self.policy.change_class)
        _record(result, "weakening", result.flags)
        if needs_proof and not result.red:
            await self._proof(base, head)
        result.unwired = await find_unwired(self.trials.workspace.git, change)
        if any(reason.code in ("gate_failed", "gate_hollow", "gate_timed_out") for reason in result.reasons):
            result.verdict = "failed"
        elif result.reasons:
            result.verdict = "unproven"
        else:
            result.verdict = "proven" if needs_proof else "passed"

    async def _select(self, base: Trial, head: Trial) -> None:
        reach = await reach_of(self.trials.workspace.git, self.change)
        self._adds_data = reach.adds_data
        self._old_tests, self._new_tests = await asyncio.to_thread(
            concerned_tests, self.change, reach, base, head
        )

    def _stop_selecting(self) -> bool:
        """Run the whole suite from now on. False if that is so already."""
        selected, self.trials.selects = self.trials.selects, False
        if selected and self._new_tests:
            self._without = None
        return selected

    async def _start_without_code(self, base: Trial) -> Awaitable[Trial]:
        """Start the head's tests on the base's code. With no change to the tests, that is the baseline."""
        if not self.change.test_files:
            return self.trials.baseline
        if not self._without:
            files = await asyncio.to_thread(without_code, self.change)
            self._without = self.trials.run(files, like=base, only=self._new_tests)
        return self._without

    async def _without_code(self, base: Trial) -> Trial:
        return await (await self._start_without_code(base))

    async def _gates(self, base: Baseline, head: Trial) -> Trial:
        result = self.result

        def judge(trial: Trial) -> None:
            own = own_results(self.change, base, trial)
            result.gates = judge_gates(self.change, trial, base, {test.id for test in own})
            result.passing = [test.name for test in own if test.status is Status.PASSED]
            result.reasons = [why_red(gate, base) for gate in result.red]

        await asyncio.to_thread(judge, head)
        if any(reason.code == "gate_failed" for reason in result.reasons):
            head, self.flaky = await self._run_again(head)
            await asyncio.to_thread(judge, head)
        old = [test.name for test in head.having(Status.FAILED) if base.status_of(test) is Status.FAILED]
        silent = [
            gate.command for gate in result.gates if not gate.counts and not runs_no_tests(gate.command)
        ]
        self.flaky = sorted({*self.flaky, *base.flaky})
        excused = [gate for gate in result.gates if gate.excused]
        noted = {
            "already_failing": old,
            "already_red": [gate.command for gate in excused if not gate.counts],
            "stops_early": [gate.command for gate in excused if head.runs[gate.command].cut_short],
            "flaky": self.flaky,
            "status_only": silent,
        }
        result.notes += [Finding(code=code, subjects=names) for code, names in noted.items() if names]
        _record(result, "gates", result.reasons)
        return head

    async def _run_again(self, first: Trial) -> tuple[Trial, list[str]]:
        """Run the head's gates again in a new checkout, and name what is flaky."""
        watch, second = self.trials.watch, await self.trials.run({}, traced=False)
        merged, flaky = merge_reruns(first, second)
        # A traced test that failed may not be flaky, but only dislike the tracing. Then it does so again.
        if watch and (suspects := set(filter(watch.has, _failing_only_in(first, second)))):
            suspects &= _failing_only_in(await self.trials.run({}), await self.trials.run({}, traced=False))
            if suspects:
                self.trials.watch = self._without = None
                flaky = [name for name in flaky if name not in suspects]
        return merged, flaky

    async def _compare_old_tests(
        self, base: Trial, head: Trial, old: Trial
    ) -> tuple[list[Weakened], list[str]]:
        """The old tests that fail on the new code: those that were silenced, and those that were replaced."""
        if not regressions(base, old) and not red_gates(base, old):
            return [], []
        without = await self._without_code(base)
        found = await asyncio.to_thread(compare, self.change, base, old, head, without)
        blames = found.hidden or (found.replaced and self.policy.change_class == "refactor")
        # A test may fail only because it ran without the others.
        if blames and self._stop_selecting():
            whole = await self.trials.run(with_old_tests(self.change), like=base)
            return await self._compare_old_tests(base, head, whole)
        edited = {test.name for test in self.change.own_tests}
        if any(each.name not in edited for each in found.hidden):
            old, _ = merge_reruns(old, await self.trials.run(with_old_tests(self.change), like=head))
            found = await asyncio.to_thread(compare, self.change, base, old, head, without)
        return found.hidden, list(dict.fromkeys(found.replaced))

    async def _new_behaviour_in_refactor(self, base: Trial, head: Trial) -> list[Finding]:
        if self.policy.change_class != "refactor" or not (self.change.code and self.change.test_files):
            return []
        failing = (await self._without_code(base)).having(Status.FAILED)
        names = [
            test.name
            for test in failing
            if test.id not in base.tests and not test.missing_name and head.status_of(test) is Status.PASSED
        ]
        if names and self._stop_selecting():
            return await self._new_behaviour_in_refactor(base, head)
        return [Finding(code="behaviour_changed", subjects=names)] if names else []

    async def _proof(self, base: Trial, head: Trial) -> None:
        change, result = self.change, self.result
        async with Variants(self.trials.workspace, change.head, self.policy) as variants:
            proof, exercised = await self._prove(base, head, variants)
            missing = proof.missing or exercised.missing
            result.proving, result.executed = [] if missing else proof.tests, exercised.executed
            result.notes += proof.notes + exercised.notes
            _record(result, "proof", [missing] if missing else [], ", ".join(result.proving))
            if missing:
                result.reasons.append(missing)
                return
            only = self._new_tests if self.trials.selects else None
            if (notes := await untested_hunks(change, variants, head, only)) is not None:
                result.notes += notes
                detail = " ".join(note.text() for note in notes)
                result.checks.append(
                    Check(name="coverage", status="noted" if notes else "passed", detail=detail)
                )

    async def _prove(self, base: Trial, head: Trial, variants: Variants) -> tuple[Proof, Exercise]:
        change = self.change
        if not behaviour(change):
            return Proof(missing=Finding(code="no_code_change")), Exercise()
        proof = await prove(change, self.trials, base, head, await self._without_code(base), self.flaky)
        if await rest_on_markers(change, self.trials, head, proof.tests):
            proof = Proof(missing=Finding(code="rests_on_marker", subjects=proof.tests), notes=proof.notes)
        if proof.missing:
            exercised = Exercise()
        # A proof from selected tests counts only once they are seen to pass by themselves.
        elif not self.trials.selects and (executed := await asyncio.to_thread(seen_in_gate, change, proof)):
            exercised = Exercise(executed=executed)
        else:
            exercised = await exercise(change, variants, head, proof)
        is_open = proof.missing and (self._adds_data or proof.missing.code not in SETTLED)
        if (is_open or not exercised.passes_alone) and change.test_files and self._stop_selecting():
            return await self._prove(base, head, variants)
        return proof, exercised
