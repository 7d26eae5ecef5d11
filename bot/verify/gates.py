"""Judging the gates against the baseline."""

from collections import Counter

from bot.domain.verdict import Counts, Finding, GateResult
from bot.verify.change import Change
from bot.verify.commands import runs_no_tests
from bot.verify.new_diagnostics import added_diagnostics
from bot.verify.runners import GateRun, Status
from bot.verify.trial import Trial

SHOWN_DIAGNOSTICS = 50


def is_lint(command: str, run: GateRun) -> bool:
    """Whether the gate only lints or builds. One that started a test runner doesn't, whatever its name."""
    return not run.runners and runs_no_tests(command)


def has_run(command: str, run: GateRun) -> bool:
    """Whether the gate did its work on this commit, green or red, as opposed to not getting started."""
    if not run.status:
        return run.status == 0
    passed = any(test.status is Status.PASSED for test in run.tests)
    return passed or (is_lint(command, run) and bool(run.diagnostics))


def judge_gates(change: Change, head: Trial, base: Trial, own: set[str]) -> list[GateResult]:
    """Give each gate's result, excusing what was red on the base too.

    `own` are the ids of the tests that the change added or edited, whose failure nothing excuses.
    """
    results = []
    for command, run in head.runs.items():
        result = _judge(change.head, command, run, base, own)
        before = base.runs.get(command)
        if before and all(each.diagnostics and is_lint(command, each) for each in (before, run)):
            result = _judge_diagnostics(result, before, run, change)
        results.append(result)
    return results


def _judge_diagnostics(result: GateResult, before: GateRun, run: GateRun, change: Change) -> GateResult:
    added = added_diagnostics(before.diagnostics, run.diagnostics, change)
    if not added:
        # Another status means that it failed in another way too.
        return result.model_copy(update={"excused": run.status == before.status})
    shown = [str(each) for each in added[:SHOWN_DIAGNOSTICS]]
    more = [f"and {len(added) - len(shown)} more"] if len(added) > len(shown) else []
    # In place of the whole output, so that nobody is sent to repair what the base already has.
    return result.model_copy(update={"diagnostics": shown, "output": "\n".join(shown + more)})


def _judge(commit: str, command: str, run: GateRun, base: Trial, own: set[str]) -> GateResult:
    before = base.runs.get(command)
    tally = Counter(test.status for test in run.tests)
    failed = [test for test in run.tests if test.status is Status.FAILED]
    caused = [test for test in failed if test.id in own or base.status_of(test) is not Status.FAILED]
    stopped = run.cut_short and not (before and before.cut_short)
    unloaded = set(run.unloaded) - set(before.unloaded if before else ())
    silenced = bool(before and before.tests and not run.tests)
    harmed = bool(caused or stopped or unloaded or silenced)
    was_red = before is not None and before.status != 0
    return GateResult(
        command=command,
        commit=commit,
        status=run.status,
        output=run.output,
        log=run.log,
        seconds=round(run.seconds, 2),
        counts=Counts(**{status.value: tally[status] for status in Status}) if run.runners else None,
        failures=[(test.name, test.message) for test in caused],
        # With nothing that failed to point to, the status comes from something that we can't see.
        excused=bool(
            run.status and was_red and tally[Status.PASSED] and (failed or run.unloaded) and not harmed
        ),
        hollow=run.status == 0 and harmed,
    )


def why_red(gate: GateResult, base: Trial) -> Finding:
    facts = {"command": gate.command}
    before = base.runs.get(gate.command)
    if gate.status is None:
        return Finding(code="gate_timed_out", facts=facts)
    if gate.hollow:
        return Finding(code="gate_hollow", facts=facts, subjects=[name for name, _ in gate.failures])
    if gate.diagnostics:
        return Finding(code="gate_failed", facts=facts, subjects=gate.diagnostics)
    if before and not _got_going(gate.command, before) and not gate.failures:
        return Finding(code="gate_broken", facts=facts)
    return Finding(code="gate_failed", facts=facts, subjects=[name for name, _ in gate.failures])


def _got_going(command: str, run: GateRun) -> bool:
    return has_run(command, run) or any(test.status is Status.PASSED for test in run.tests)
