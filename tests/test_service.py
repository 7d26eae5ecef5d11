"""The loops of a server go on until they are told to end, and no longer."""

import asyncio
import contextlib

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
