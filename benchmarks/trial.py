"""One request with one fault, and the promises that must hold afterwards."""

import asyncio
import contextlib
import json
import random
import time
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from benchmarks.faults import BLOCKING, BOUNDARIES, FAULTS, IN_FLIGHT, restart
from benchmarks.model import REPLY_USD, STAGES, StatelessModel
from benchmarks.stage import is_quiet, open_team, query, stop, within
from tests.repos import branches, git
from tests.scripts import REQUEST
from tests.team import PATIENCE

INTAKE = "intake"
MAX_RETRIES = 2
# The dispatcher sweeps every five seconds.
TIDY_SECONDS = 15


@dataclass(frozen=True)
class Trial:
    seed: int
    fault: str | None
    step: str = INTAKE
    delay: float = 0  # from the start of that step
    slips: bool = False


@dataclass
class Findings:
    violations: list[str] = field(default_factory=list)
    retries: int = 0
    exits: int = 0  # the bot died of a full disk, and was started again as a service manager would
    seconds: dict[str, float] = field(default_factory=dict)  # by step, in their order
    log: str = ""


async def run_trial(trial):
    """Needs `tripwire.installed()`."""
    found = Findings()
    async with open_team(StatelessModel(slips=trial.slips)) as team:
        repo = team.add_repo()
        try:
            await _play(team, trial, found)
        except AssertionError as error:
            found.violations.append(str(error))
        found.violations += [*_delivery(team, repo), *_payments(team, trial)]
        if not await within(TIDY_SECONDS, lambda: not _worktrees(team)):
            found.violations.append(f"worktree left: {_worktrees(team)}")
        if not await stop(team):
            found.violations.append("SIGTERM did not end the bot with status 0")
        if not await within(TIDY_SECONDS, lambda: not _processes(team)):
            found.violations.append(f"process left: {_processes(team)}")
        found.log = team.log.read_text()
    return found


async def _play(team, trial, found):
    steps = team.folder / "steps"
    steps.mkdir()
    team.env["TRIPWIRE_STEPS"] = str(steps)
    if trial.fault in BOUNDARIES:
        team.env["TRIPWIRE_KILL"] = f"{trial.step}:{BOUNDARIES[trial.fault]}"
    await team.start()
    team.say(REQUEST)
    (steps / INTAKE).touch()
    if trial.fault:
        assert await within(PATIENCE, (steps / trial.step).exists, every=0.01), f"{trial.step} never began"
        await asyncio.sleep(trial.delay)
        await FAULTS[trial.fault](team, random.Random(trial.seed))
    await _see_out(team, trial, found)
    while (
        trial.fault in BLOCKING and _outcomes(team)[-1:] == ["FailedBlocked"] and found.retries < MAX_RETRIES
    ):
        found.retries += 1
        team.say("retry T1")
        await _see_out(team, trial, found)
    began = sorted((path.stat().st_mtime, path.name) for path in steps.iterdir())
    found.seconds = {step: end - start for (start, step), (end, _) in pairwise([*began, (time.time(), "")])}


async def _see_out(team, trial, found):
    ended = await within(PATIENCE, lambda: is_quiet(team) or team.process.returncode is not None)
    assert ended, f"stuck: still busy {PATIENCE} s after the fault"
    if team.process.returncode is not None:
        assert trial.fault == "disk" and not found.exits, f"the bot exited with {team.process.returncode}"
        found.exits += 1
        await restart(team)
        await _see_out(team, trial, found)


def _outcomes(team):
    results = query(team, "SELECT result FROM runs ORDER BY id")
    return [result and json.loads(result)["outcome"] for (result,) in results]


def _delivery(team, repo):
    outcomes, results, said = _outcomes(team), team.results, [each.text for each in team.octo.sent]
    if not (
        repo.pulls and results and results[-1].text.startswith("✅") and repo.pulls[0].url in results[-1].text
    ):
        yield f"request lost: the outcomes are {outcomes} and the bot last said {said[-1:]}"
    elif "min(percent, 50)" not in git(repo.path, "show", f"{repo.pulls[0].head}:shop/cart.py"):
        yield "request lost: the pull request lacks the change"
    counts = {"pull requests": len(repo.pulls), "threads": len(team.octo.threads)}
    counts |= {"branches": len(branches(repo.path)) - 1, "successes": outcomes.count("Succeeded")}
    yield from (f"doubled: {count} {what}" for what, count in counts.items() if count > 1)
    if len(results) != (ended := sum(map(bool, outcomes))):
        yield f"{len(results)} results for {ended} runs"


def _payments(team, trial):
    calls = query(team, "SELECT name, usd, reply FROM calls ORDER BY id")
    finished = set()
    for name, usd, reply in calls:
        if name in finished and usd:
            yield f"paid twice: {name} had finished"
        if reply and not json.loads(reply)["problem"]:
            finished.add(name)

    # The same from the model's side. Only a call that the fault cut short may be answered again.
    served = team.model.served
    answers = Counter(stage for stage, final in served if final)
    cut_short = IN_FLIGHT.get(trial.fault, int(trial.fault == "disk"))
    went_back = any(STAGES.index(old) > STAGES.index(new) for (old, _), (new, _) in pairwise(served))
    if went_back or answers.total() - len(answers) > cut_short:
        yield f"paid twice: the model answered {[stage for stage, final in served if final]}"

    counted = sum(usd for _, usd, _ in calls)
    missing = round(len(served) - counted / REPLY_USD, 1)
    if not 0 <= missing <= IN_FLIGHT.get(trial.fault, 0):
        yield f"spend miscounted: ${len(served) * REPLY_USD:.3f} served, ${counted:.3f} in the ledger"


def _worktrees(team):
    return [path.name for path in team.data.glob("runs/*")]


def _processes(team):
    """Those that name the trial's folder or work in it. A sandbox's first process does."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            line = (process / "cmdline").read_text(errors="replace").replace("\0", " ")
            if str(team.folder) in f"{line} {(process / 'cwd').readlink()}":
                found.append(f"{process.name} {line[:80]}")
    return found
