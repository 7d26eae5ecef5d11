"""The workflow of every run: preflight, the flow for its kind of task, and one ending."""

from bot.flows.change import change
from bot.flows.durable import step, workflow
from bot.flows.inspect import inspect
from bot.problems import Stop
from bot.runs.outcome import Result
from bot.steps import ending, preflight

FLOWS = {"change": change, "inspect": inspect}

check = step(preflight.preflight)
finish = step(ending.finish, interruptible=False)


@workflow
async def carry_out(run: int) -> None:
    try:
        kind = await check(run)
        end = await FLOWS[kind](run)
    except Stop as stop:
        end = Result.stopped(stop.problem)
    await finish(run, end)
