"""A few fault trials on each database. `make chaos` runs many more."""

from benchmarks import faults, tripwire
from benchmarks.chaos import plan_series
from benchmarks.scenarios import SCENARIOS
from benchmarks.trial import Trial, run_series
from tests.servers.postgres import postgres


async def violations_in(*trials, database_url=None):
    with tripwire.installed():
        done = [found async for _, found in run_series(trials, database_url)]
    return [found.violations for found in done]


async def test_faults_on_sqlite_lose_nothing_and_double_nothing(sandboxed):
    assert (
        await violations_in(
            Trial("request", "kill-before-record", "publish-1"),
            Trial("follow-up", "model", "code-1"),
            Trial("merge", "forge", "merge-1"),
        )
        == [[]] * 3
    )


async def test_faults_on_postgres_lose_nothing_and_double_nothing(sandboxed):
    with postgres() as url:
        assert await violations_in(
            Trial("request", "kill-and-wipe", "check_completion-1"),
            database_url=url,
        ) == [[]]


def test_enough_seeds_bring_every_fault_to_every_scenario_on_each_database():
    rehearsal = {name: {"intake": 0.1, "plan-1": 1, "finish-1": 0.1} for name in SCENARIOS}
    seeds = range(2 * len(faults.FAULTS))
    planned = {
        (seed % 2, each.scenario, each.fault) for seed in seeds for each in plan_series(seed, rehearsal)
    }
    assert len(planned) == len(SCENARIOS) * (2 * len(faults.FAULTS) - len(faults.ONLY_ON_POSTGRES))
