"""The workflow of every run: preflight, the flow for its kind, and one ending."""

from collections.abc import Awaitable, Callable

from bot.change import closing, ending, environment, onboarding, preflight, reading, remembering
from bot.change.flow import change
from bot.domain.kinds import Cause, TaskKind, WaitKind
from bot.domain.outcome import Result
from bot.domain.problems import Stop
from bot.runtime import background
from bot.runtime.durable import step
from bot.runtime.feature import features
from bot.runtime.workflows import execution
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
    TaskKind.CHANGE: change,
    TaskKind.INSPECT: step(reading.read),
    TaskKind.ONBOARD: step(onboarding.onboard),
    TaskKind.RULE: step(remembering.add_rule),
    TaskKind.PREPARE: step(environment.prepare_repo),
    Cause.RECHECK: step(closing.recheck),
    Cause.TICKET: step(closing.write_ticket),
    Cause.MERGE: merge_and_close_out,
    Cause.CLOSE_OUT: close_out,
    **{kind: flow for feature in features() for kind, flow in feature.flows.items()},
}


async def carry_out(run: int) -> None:
    try:
        await finish(run, await _follow_flow(run))
    finally:
        # An attempt that is taken over, or meets an outage, never reaches its last step.
        await background.stop_all((run, execution.get().leg, execution.get().fence))


async def _follow_flow(run: int) -> Result | Waiting:
    try:
        name = await check(run)
        if name not in FLOWS:
            # The task's feature has been removed since it was opened.
            raise Stop("internal", kind=f"no flow {name}")
        return await FLOWS[name](run)
    except Stop as stop:
        is_held = stop.problem.code == WaitKind.HOLD
        return Waiting(why=stop.problem, subject="") if is_held else Result.stopped(stop.problem)
