"""A loop's run: node after node, until one ends it or has to wait."""

from bot.flows.durable import step
from bot.runs.outcome import Result
from bot.runs.waits import Waiting
from bot.steps.loops import authoring, walking

check = step(walking.check_loop)
advance = step(walking.advance)
author = step(authoring.author)


async def loop(run: int) -> Result | Waiting:
    await check(run)
    while not (end := await advance(run)):
        pass
    return end
