"""A series of trials on one bot. Each trial plays a scenario, injects one fault, and checks the promises."""

import asyncio
import random
import shutil
import signal
import time
from dataclasses import dataclass, field
from itertools import pairwise

from benchmarks import promises, tripwire
from benchmarks.faults import BLOCKING, BOUNDARIES, FAULTS
from benchmarks.scenarios import SCENARIOS, PartsModel
from benchmarks.stage import is_quiet, open_team, query, within
from benchmarks.workers import Workers
from tests.team import PATIENCE

INTAKE = "intake"
MAX_RETRIES = 2
# Each worker looks for leftovers every three seconds.
TIDY_SECONDS = 15
LAST_RUNS = "SELECT task_id, state, outcome FROM runs WHERE id IN (SELECT max(id) FROM runs GROUP BY task_id)"


@dataclass(frozen=True)
class Trial:
    scenario: str
    fault: str | None = None
    step: str = INTAKE
    delay: float = 0  # from the start of that step
    seed: int = 0


@dataclass
class Findings:
    violations: list[str] = field(default_factory=list)
    retries: int = 0
    exits: int = 0  # a worker died of a full disk, and was started again as a service manager would
    seconds: dict[str, float] = field(default_factory=dict)  # by step, in their order
    log: str = ""


async def run_series(trials, database_url=None):
    """Yield each trial with its findings, up to the first with a violation. Needs `tripwire.installed()`."""
    async with open_team(PartsModel(), database_url) as team:
        repo, workers = team.add_repo(), Workers(team)
        team.config["limits"] |= {"runs_per_repo": 3}
        if workers.is_shared:
            team.config["limits"] |= {"runs_per_worker": 2, "takeover_seconds": 6}
        team.env[tripwire.FOLDER] = str(team.folder / "steps")
        try:
            for number in range(len(workers.folders)):
                await workers.start(number)
            for trial in trials:
                found = await _run_trial(workers, repo, trial)
                if trial is trials[-1] and not all(
                    await asyncio.gather(*map(workers.stop, workers.processes))
                ):
                    found.violations.append("SIGTERM did not end the bot with status 0")
                found.log = team.log.read_text()
                yield trial, found
                if found.violations:
                    return
        finally:
            for number in workers.processes:
                await workers.stop(number, signal.SIGKILL)


async def _run_trial(workers, repo, trial):
    team, scenario, found = workers.team, SCENARIOS[trial.scenario], Findings()
    [(first_run,)] = query(team, "SELECT coalesce(max(id), 0) + 1 FROM runs")
    team.model.served, team.model.parts = [], []
    shutil.rmtree(steps := team.folder / "steps", ignore_errors=True)
    steps.mkdir()
    if trial.fault in BOUNDARIES:
        tripwire.arm(steps, trial.step, BOUNDARIES[trial.fault])
    if scenario.merges:
        repo.set_ci(repo.tip(repo.pulls[0].head), "green")
    for text in scenario.messages:
        team.say(text, channel=team.results[0].channel_id if scenario.in_thread else None)
    (steps / INTAKE).symlink_to(str(workers.processes[0].pid))
    fault = asyncio.create_task(_inject(workers, trial, steps / trial.step))
    try:
        await _see_out(workers, trial, fault, found)
    except AssertionError as error:
        found.violations.append(str(error))
    finally:
        fault.cancel()
    began = sorted((path.lstat().st_mtime, path.name) for path in steps.iterdir())
    found.seconds = {step: end - start for (start, step), (end, _) in pairwise([*began, (time.time(), "")])}
    await within(TIDY_SECONDS, lambda: not promises.leftovers(workers), every=0.3)
    found.violations += [
        *promises.delivery(team, repo, scenario, first_run),
        *promises.payments(team, trial.fault, scenario, first_run),
        *promises.leftovers(workers),
    ]
    return found


async def _inject(workers, trial, step):
    if trial.fault:
        assert await within(2 * PATIENCE, step.is_symlink, every=0.01), f"{trial.step} never began"
        pids = [process.pid for process in workers.processes.values()]
        await asyncio.sleep(trial.delay)
        await FAULTS[trial.fault](workers, pids.index(int(step.readlink().name)), random.Random(trial.seed))


async def _see_out(workers, trial, fault, found):
    """Do what people would until the fault is over and nothing is left to do: approve, and ask again."""
    team, scenario, approved = workers.team, SCENARIOS[trial.scenario], False

    def needs_people():
        if fault.done():
            return fault.exception() or workers.ended or is_quiet(team)
        return is_quiet(team) and any(state == "waiting" for _, state, _ in query(team, LAST_RUNS))

    while True:
        assert await within(2 * PATIENCE, needs_people, every=0.1), f"stuck: {query(team, LAST_RUNS)}"
        if fault.done():
            fault.result()
            for number in workers.ended:
                status, last_words = workers.processes[number].returncode, team.log.read_text()[-3000:]
                assert trial.fault == "disk" and not found.exits, f"the bot exited ({status}):\n{last_words}"
                found.exits += 1
                await workers.start(number)
            if not is_quiet(team):
                continue
        last = [row for row in query(team, LAST_RUNS) if row[0] in scenario.parts]
        if waiting := [task for task, state, _ in last if state == "waiting"]:
            assert trial.scenario == "approval" and not approved, f"T{waiting[0]} waits for no reason"
            approved = team.say(f"approve T{waiting[0]}")
            continue
        blocked = [task for task, _, outcome in last if outcome == "FailedBlocked"]
        if not (blocked and trial.fault in BLOCKING and found.retries < MAX_RETRIES):
            assert approved or trial.scenario != "approval", "the change did not wait for approval"
            return
        found.retries += 1
        for task in blocked:
            team.say(f"{'merge' if scenario.merges else 'retry'} T{task}")
