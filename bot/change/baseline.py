"""Running the gates on the base commit while the engine works."""

import asyncio

from bot.runtime.active import ActiveRun
from bot.verify.baseline import Baseline, baseline

# Not durable, and needn't be: whoever wants the baseline asks for it, and finds it cached or runs it.
# By run, leg and fence token: one that an earlier attempt began works in a folder that may be gone.
_ahead: dict[tuple[int, int, int | None], asyncio.Task[Baseline]] = {}


async def start_baseline(run: ActiveRun) -> None:
    """Start the gates on the base commit. A monorepo waits until the change's projects are known."""
    if run.attempt not in _ahead and (run.task.plan or len((await run.prepared()).environment.gated) == 1):
        _ahead[run.attempt] = asyncio.create_task(baseline(await run.workspace(), await run.policy()))


def finished_baseline(run: ActiveRun) -> Baseline | None:
    task = _ahead.get(run.attempt)
    return task.result() if task and task.done() and not task.cancelled() else None


async def baseline_of(run: ActiveRun) -> Baseline:
    return await baseline(await run.workspace(), await run.policy())


async def stop_baseline(attempt: tuple[int, int, int | None]) -> None:
    if task := _ahead.pop(attempt, None):
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
