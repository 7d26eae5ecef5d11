"""A loop's run: node after node, until one ends it or has to wait."""

from bot.domain.outcome import Result
from bot.features.loops.steps import authoring, execution
from bot.runtime.durable import step
from bot.store.waits import Waiting

check = step(execution.check_loop)
advance = step(execution.advance)
author = step(authoring.author)


async def loop(run: int) -> Result | Waiting:
    await check(run)
    while not (end := await advance(run)):
        pass
    return end
