"""One run of all the gates on one commit."""

import asyncio
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel

from bot.domain.problems import Stop
from bot.verify.build_cache import BuildCache
from bot.verify.commands import runs_no_tests
from bot.verify.languages.jvm.builds import without_style_checks
from bot.verify.lint_chains import run_past_failures
from bot.verify.policy import Policy
from bot.verify.runners import Focus, GateRun, Status, TestResult, Watch
from bot.verify.runners.gate import run_gate
from bot.workspace.inside import SERVICE_FAILED
from bot.workspace.logs import save_log
from bot.workspace.workspace import SetupBroken, Workspace
from bot.workspace.worktree import Worktree

KEPT_OUTPUT = 8000


class Trial(BaseModel):
    runs: dict[str, GateRun] = {}  # by command

    @cached_property
    def tests(self) -> dict[str, TestResult]:
        """Every test's result, by id. A test that two gates ran counts with its failure, if it has one."""
        results = (test for run in self.runs.values() for test in run.tests)
        weight = [Status.SKIPPED, Status.PASSED, Status.FAILED].index
        return {test.id: test for test in sorted(results, key=lambda test: weight(test.status))}

    def having(self, status: Status) -> list[TestResult]:
        return [test for test in self.tests.values() if test.status is status]

    def status_of(self, test: TestResult) -> Status | None:
        return found.status if (found := self.tests.get(test.id)) else None

    def green(self, command: str) -> bool:
        return command in self.runs and self.runs[command].status == 0

    @property
    def seconds(self) -> float:
        return sum(run.seconds for run in self.runs.values())

    @property
    def timed_out(self) -> bool:
        return any(run.status is None for run in self.runs.values())


async def run_trial(
    workspace: Workspace,
    commit: str,
    policy: Policy,
    *,
    mixed: bool = False,
    only: Sequence[TestResult] | None = None,
    watch: Watch | None = None,
) -> Trial:
    """Run the gates on a commit, each group in a checkout of its own, as on the base.

    `mixed` says that the verifier has mixed or emptied the commit's code, which is therefore untidy.
    """
    runs: dict[str, GateRun] = {}
    try:
        for group in policy.groups or [policy.gates]:
            if gates := [gate for gate in group if gate in policy.gates]:
                async with workspace.checkout(commit) as worktree:
                    await BuildCache(workspace).lend(worktree)
                    trial = await run_in(
                        without_style_checks(worktree) if mixed else worktree,
                        policy.model_copy(update={"gates": gates}),
                        logs=workspace.caches,
                        only=only,
                        watch=watch,
                    )
                    runs |= trial.runs
        return Trial(runs=runs)
    except SetupBroken as broken:
        facts = broken.problem.facts
        run = GateRun(
            status=1, output=facts["detail"], seconds=0, runners=[], tests=[], unloaded=[], cut_short=False
        )
        return Trial(runs={facts["command"]: run.model_copy(update={"log": facts["log"]})})


async def run_in(
    worktree: Worktree,
    policy: Policy,
    *,
    logs: Path | None = None,
    only: Sequence[TestResult] | None = None,
    watched: Sequence[str] = (),
    watch: Watch | None = None,
) -> Trial:
    """Run all gates in order, also after a red one: a failing linter must not hide the tests' results.

    The whole output of a red gate is saved under `logs`. `only` and `watched` are as in `Focus`.
    """
    runs, focus = {}, None if only is None else Focus(only, watched)
    for command in policy.gates:
        run = await run_gate(
            worktree, command, timeout=policy.gate_seconds, junit=policy.junit, focus=focus, watch=watch
        )
        if run.status == SERVICE_FAILED and worktree.spec.services:
            raise Stop("service_failed", detail=run.output[-KEPT_OUTPUT:])
        if run.diagnostics and runs_no_tests(command):
            run = await run_past_failures(worktree, command, run, timeout=policy.gate_seconds)
        log = await asyncio.to_thread(save_log, logs, command, run.output) if logs and run.status != 0 else ""
        runs[command] = run.model_copy(update={"output": run.output[-KEPT_OUTPUT:], "log": log})
    return Trial(runs=runs)


def merge_reruns(first: Trial, second: Trial) -> tuple[Trial, list[str]]:
    """Combine two runs of one commit, and name the tests or gates that failed in just one of them."""
    runs, flaky = {}, []
    for command, run in second.runs.items():
        earlier = first.runs.get(command, run)
        passed = {
            test.id: test for each in (earlier, run) for test in each.tests if test.status is Status.PASSED
        }
        failed = {test.id for each in (earlier, run) for test in each.tests if test.status is Status.FAILED}
        unsteady = sorted(passed[key].name for key in failed & passed.keys())
        flaky += unsteady or ([command] if (earlier.status == 0) != (run.status == 0) else [])
        kept = earlier if earlier.status == 0 and run.status != 0 else run
        runs[command] = kept.model_copy(update={"tests": [passed.get(test.id, test) for test in kept.tests]})
    return Trial(runs=runs), flaky
