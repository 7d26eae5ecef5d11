"""The workflow of every run: preflight, the flow for its kind, and one ending."""

from collections.abc import Awaitable, Callable

from bot.change import closing, ending, environment, onboarding, preflight, reading
from bot.change.flow import change
from bot.domain.outcome import Result
from bot.domain.problems import Stop
from bot.runtime.durable import step, workflow
from bot.runtime.feature import features
from bot.store.waits import Waiting

check = step(preflight.preflight)
merge = step(closing.merge, interruptible=False)
qa = step(closing.close_out)
without_qa = step(closing.close_out_without_qa, interruptible=False)
finish = step(ending.finish, interruptible=False)


async def close_out(run: int) -> Result:
    try:
        return await qa(run)
    except Stop as stop:
        return await without_qa(run, stop.problem)


async def merge_and_close_out(run: int) -> Result:
    return await merge(run) or await close_out(run)


FLOWS: dict[str, Callable[[int], Awaitable[Result | Waiting]]] = {
    "change": change,
    "inspect": step(reading.read),
    "onboard": step(onboarding.onboard),
    "prepare": step(environment.prepare_repo),
    "recheck": step(closing.recheck),
    "ticket": step(closing.write_ticket),
    "merge": merge_and_close_out,
    "close-out": close_out,
    **{kind: flow for feature in features() for kind, flow in feature.flows.items()},
}


@workflow
async def carry_out(run: int) -> None:
    try:
        end = await FLOWS[await check(run)](run)
    except Stop as stop:
        end = Result.stopped(stop.problem)
    await finish(run, end)
