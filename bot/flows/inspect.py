"""Read-only work: one engine call, and nothing is pushed."""

from bot.flows.durable import step
from bot.runs.outcome import Result
from bot.steps import reading

audit = step(reading.audit)


async def inspect(run: int) -> Result:
    return await audit(run)
