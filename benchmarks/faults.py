"""The faults. Each begins at the trial's moment and is over when it returns."""

import asyncio
import contextlib
import resource
import shutil

from benchmarks.stage import family, is_quiet, stop, within
from handlers.demo.model import Step
from tests.servers.github.operations import OPERATIONS
from tests.team import PATIENCE

BOUNDARIES = {"kill-before-record": "before", "kill-after-record": "after"}
# How many replies may have been on their way when the bot died.
IN_FLIGHT = {"kill": 1, "kill-twice": 2, "kill-and-wipe": 1, "sigterm": 1}
# These may rightly end a run as FailedBlocked.
BLOCKING = ("forge", "model", "disk")


async def restart(team):
    team.env.pop("TRIPWIRE_KILL", None)
    await team.start()


async def await_tripwire(team, dice):
    await within(PATIENCE, lambda: team.process.returncode is not None or team.results)
    assert team.process.returncode == -9, "the run never reached the step boundary"
    await restart(team)


async def kill(team, dice):
    await team.crash()
    await restart(team)


async def kill_twice(team, dice):
    await kill(team, dice)
    await asyncio.sleep(dice.uniform(0, 1.5))
    await kill(team, dice)


async def kill_and_wipe(team, dice):
    await team.crash()
    shutil.rmtree(team.data / "runs", ignore_errors=True)
    await restart(team)


async def sigterm(team, dice):
    assert await stop(team), "SIGTERM did not end the bot with status 0"
    await restart(team)


async def break_octo(team, dice):
    team.octo.fail("*", dice.choice(["503", "429", "status0", "lost"]), times=None)
    await _last(team, dice, lambda: sum(route != "events" for route, _ in team.octo.calls))
    team.octo.heal()


async def break_forge(team, dice):
    how = dice.choice(["500", "lost", "login"])
    if how == "login":
        team.github.expire_token()
    else:
        # Git's answer is streamed, so there is no connection left to drop after it.
        for operation in OPERATIONS.keys() - ({"git"} if how == "lost" else set()):
            team.github.fail(operation, how, times=1000)
    await _last(team, dice, lambda: len(team.github.calls))
    team.github.restore_token()
    team.github._faults.clear()


async def break_model(team, dice):
    status, again = dice.choice([(500, "false"), (529, "true"), (429, "true"), (401, "false")])
    team.model.outage = Step("out of service", status=status, headers={"x-should-retry": again})
    await _last(team, dice, lambda: len(team.model.heard))
    team.model.outage = None


async def break_disk(team, dice):
    """At 0 bytes no file can grow. At 256 KB small files and the log still can, but not the database."""
    _limit_files(team, dice.choice([0, 2**18]))
    await asyncio.sleep(dice.uniform(0.3, 2))
    _limit_files(team, resource.RLIM_INFINITY)


async def _last(team, dice, calls):
    """An outage goes on until the bot has run into it, and then for up to two seconds."""
    before = calls()
    await within(PATIENCE, lambda: calls() > before or is_quiet(team))
    await asyncio.sleep(dice.uniform(0.3, 2))


def _limit_files(team, size):
    for pid in family(team.process.pid):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


FAULTS = {
    **dict.fromkeys(BOUNDARIES, await_tripwire),
    "kill": kill,
    "kill-twice": kill_twice,
    "kill-and-wipe": kill_and_wipe,
    "sigterm": sigterm,
    "octo": break_octo,
    "forge": break_forge,
    "model": break_model,
    "disk": break_disk,
}
