"""The faults. Each begins at the trial's moment, and is over when it returns.

`victim` is the number of the worker that runs the step at that moment.
"""

import asyncio
import contextlib
import resource
import shutil
import signal

from benchmarks.stage import family, is_quiet, query, within
from handlers.demo.model import Step
from tests.servers.github.operations import OPERATIONS
from tests.team import PATIENCE

BOUNDARIES = {"kill-before-record": "before", "kill-after-record": "after"}
# How many replies of each run may have been on their way when a worker died.
IN_FLIGHT = {"kill": 1, "kill-twice": 2, "kill-and-wipe": 1, "sigterm": 1, "freeze": 1}
# These may rightly end a run as FailedBlocked.
BLOCKING = ("forge", "model", "disk")
ONLY_ON_POSTGRES = ("freeze", "disconnect")


async def await_tripwire(workers, victim, dice):
    await within(PATIENCE, lambda: workers.ended)
    assert workers.ended == [victim], "the run never reached the step boundary"
    await workers.start(victim)


async def kill(workers, victim, dice):
    await workers.stop(victim, signal.SIGKILL)
    await workers.start(victim)


async def kill_twice(workers, victim, dice):
    await kill(workers, victim, dice)
    await asyncio.sleep(dice.uniform(0, 1.5))
    await kill(workers, dice.choice(list(workers.processes)), dice)


async def kill_and_wipe(workers, victim, dice):
    """Among several machines, the whole disk is lost."""
    await workers.stop(victim, signal.SIGKILL)
    data = workers.folders[victim]
    shutil.rmtree(data if workers.is_shared else data / "runs", ignore_errors=True)
    await workers.start(victim)


async def sigterm(workers, victim, dice):
    assert await workers.stop(victim), "SIGTERM did not end the bot with status 0"
    await workers.start(victim)


async def freeze(workers, victim, dice):
    """The worker wakes soon after the other has taken over its runs."""
    before, process = workers.count_logged("recovered"), workers.processes[victim]
    process.send_signal(signal.SIGSTOP)
    await within(PATIENCE, lambda: workers.count_logged("recovered") > before or is_quiet(workers.team))
    await asyncio.sleep(dice.uniform(0, 2))
    process.send_signal(signal.SIGCONT)


async def disconnect(workers, victim, dice):
    """PostgreSQL drops the connections of both workers, as when it restarts."""
    others = "datname = current_database() AND pid <> pg_backend_pid()"
    query(workers.team, f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")


async def break_octo(workers, victim, dice):
    team = workers.team
    team.octo.fail("*", dice.choice(["503", "429", "status0", "lost"]), times=None)
    await _last(team, dice, lambda: sum(route != "events" for route, _ in team.octo.calls))
    team.octo.heal()


async def break_forge(workers, victim, dice):
    team, how = workers.team, dice.choice(["500", "lost", "login"])
    if how == "login":
        team.github.expire_token()
    else:
        # Git's answer is streamed, so there is no connection left to drop after it.
        for operation in OPERATIONS.keys() - ({"git"} if how == "lost" else set()):
            team.github.fail(operation, how, times=1000)
    await _last(team, dice, lambda: len(team.github.calls))
    team.github.restore_token()
    team.github._faults.clear()


async def break_model(workers, victim, dice):
    team = workers.team
    status, again = dice.choice([(500, "false"), (529, "true"), (429, "true"), (401, "false")])
    team.model.outage = Step("out of service", status=status, headers={"x-should-retry": again})
    await _last(team, dice, lambda: len(team.model.requests))
    team.model.outage = None


async def break_disk(workers, victim, dice):
    """At 0 bytes no file can grow. At 256 KB small files and the log still can, but not a SQLite database."""
    _limit_files(workers.processes[victim], dice.choice([0, 2**18]))
    await asyncio.sleep(dice.uniform(0.3, 2))
    _limit_files(workers.processes[victim], resource.RLIM_INFINITY)


async def _last(team, dice, calls):
    """An outage goes on until the bot has run into it, and then for up to two seconds."""
    before = calls()
    await within(PATIENCE, lambda: calls() > before or is_quiet(team))
    await asyncio.sleep(dice.uniform(0.3, 2))


def _limit_files(process, size):
    for pid in family(process.pid):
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
    "freeze": freeze,
    "disconnect": disconnect,
}
