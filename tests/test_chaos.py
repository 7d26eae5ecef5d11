"""One trial of each kind of fault. `make chaos` runs many more."""

import pytest

from benchmarks import faults, tripwire
from benchmarks.chaos import plan_trial
from benchmarks.trial import Trial, run_trial

TRIALS = [
    Trial(0, "kill-before-record", "publish-1"),
    Trial(0, "kill-after-record", "code-1"),
    Trial(0, "kill", "plan-1"),
    Trial(0, "kill-twice", "open_worktree-1"),
    Trial(0, "kill-and-wipe", "check_completion-1"),
    Trial(0, "sigterm", "code-1"),
    Trial(0, "octo", "intake"),
    Trial(0, "forge", "check_completion-1"),
    Trial(0, "model", "code-1"),
    Trial(0, "disk", "preflight-1"),
]


@pytest.mark.parametrize("trial", TRIALS, ids=lambda trial: trial.fault)
async def test_a_fault_loses_nothing_and_doubles_nothing(trial, sandboxed):
    with tripwire.installed():
        assert (await run_trial(trial)).violations == []


def test_enough_seeds_reach_every_fault_and_both_sides_of_every_step():
    steps = {"intake": 0.1, "plan-1": 1, "code-1": 1, "finish-1": 0.1}
    trials = [plan_trial(seed, {False: steps, True: steps}) for seed in range(3 * len(faults.FAULTS))]
    assert {trial.fault for trial in trials} == {trial.fault for trial in TRIALS}
    for fault in faults.BOUNDARIES:
        assert [trial.step for trial in trials if trial.fault == fault] == ["plan-1", "code-1", "finish-1"]
