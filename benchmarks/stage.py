"""A throwaway team for one measurement, and ways to look at its bot from outside."""

import asyncio
import contextlib
import functools
import io
import sqlite3
import sys
import tempfile
import time
from pathlib import Path

import psycopg

from benchmarks.sampler import children
from bot.store.database import FILE_NAME
from tests.team import Team

BUSY = """SELECT (SELECT count(*) FROM runs WHERE state IN ('queued', 'running'))
    + (SELECT count(*) FROM inbox WHERE NOT handled) + (SELECT count(*) FROM outbox WHERE due_at > 0)"""

_connections = {}
show = functools.partial(print, file=sys.__stdout__, flush=True)


def run_quietly(work):
    """A team prints its bot's log on the way out. Here only `show` reaches the terminal."""
    with contextlib.redirect_stdout(io.StringIO()):
        return asyncio.run(work)


@contextlib.asynccontextmanager
async def open_team(model, database_url=None):
    """With default limits, but for those on money and request rate."""
    with tempfile.TemporaryDirectory(prefix="octo-bench-") as folder:
        async with model.serve(), Team(Path(folder), model).serve() as team:
            team.config["budget"] = {"per_user_daily": 1e6, "daily": 1e6}
            team.config["limits"] = {"requests_per_minute": 10**6}
            team.config["agents"] = {}
            if database_url:
                team.config["database_url"] = database_url
            # A killed bot leaves its temporary folders until the next one starts.
            team.env["TMPDIR"] = tempfile.mkdtemp(dir=folder)
            try:
                yield team
            finally:
                await stop(team)
                if connection := _connections.pop(team, None):
                    connection.close()


async def stop(team, seconds=30):
    """Whether SIGTERM was enough, with exit status 0."""
    try:
        return not await asyncio.wait_for(team.stop(), seconds)
    except TimeoutError:
        await team.crash()
        return False


def query(team, sql):
    if team not in _connections:
        url = team.config.get("database_url")
        _connections[team] = (
            psycopg.connect(url, autocommit=True)
            if url
            else sqlite3.connect(team.data / FILE_NAME, timeout=30)
        )
    return _connections[team].execute(sql).fetchall()


def is_quiet(team):
    """Nothing is left to read, run or send."""
    return not team.octo.queue and not query(team, BUSY)[0][0]


async def within(seconds, condition, every=0.05):
    """Whether the condition came to hold."""
    deadline = time.monotonic() + seconds
    while not (holds := condition()) and time.monotonic() < deadline:
        await asyncio.sleep(every)
    return bool(holds)


def family(pid):
    return [pid, *(each for child in children(pid) for each in family(child))]
