"""Running the gates on the base commit while the engine works."""

from bot.runtime import background
from bot.runtime.active import ActiveRun
from bot.verify.baseline import Baseline, baseline

KEY = "baseline"


async def start_baseline(run: ActiveRun) -> None:
    """Start the gates on the base commit. A monorepo waits until the change's projects are known."""
    if background.find(run.attempt, KEY):
        return
    if run.task.plan or len((await run.prepared()).environment.gated) == 1:
        workspace, policy = await run.workspace(), await run.policy()
        background.start(run.attempt, KEY, lambda: baseline(workspace, policy))


def finished_baseline(run: ActiveRun) -> Baseline | None:
    task = background.find(run.attempt, KEY)
    return task.result() if task and task.done() and not task.cancelled() else None


async def baseline_of(run: ActiveRun) -> Baseline:
    """Give the baseline from its cache on disk, waiting for one that is being measured."""
    return await baseline(await run.workspace(), await run.policy())
