"""The loops of a server go on until they are told to end, and no longer."""

import asyncio
import contextlib

import pytest
import sqlalchemy as sa
import structlog

from handlers import service
from tests.team import until


async def test_a_loop_that_meets_another_tasks_cancel_is_started_again(monkeypatch):
    monkeypatch.setattr(service, "RESTART_SECONDS", 0)
    turns = []

    async def loop():
        turns.append(other := asyncio.Future())
        other.cancel()
        await other

    async with service._running(loop) as failure:
        await until(lambda: len(turns) > 1 or failure.done())
        assert not failure.done()


async def test_a_loop_that_swallows_its_cancel_ends_all_the_same():
    begun = asyncio.Event()

    async def loop():
        begun.set()
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.Future()
        await asyncio.Future()

    async with service._running(loop) as failure:
        await begun.wait()
    assert failure.done()


@pytest.mark.parametrize("in_group", [False, True])
async def test_a_database_outage_is_logged_without_a_traceback(in_group):
    outage = sa.exc.OperationalError(None, None, OSError("no answer"))

    async def loop():
        raise ExceptionGroup("its tasks", [outage]) if in_group else outage

    with structlog.testing.capture_logs() as logged:
        async with service._running(loop):
            await until(lambda: logged)
    assert logged[0]["event"] == "database failed" and "no answer" in logged[0]["error"]
    assert "exc_info" not in logged[0]
