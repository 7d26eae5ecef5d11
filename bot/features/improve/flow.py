"""From an eval to a pull request: cycles of propose and judge, the close, and publishing what was kept."""

from bot.change import onboarding, publishing
from bot.domain.outcome import Result
from bot.domain.problems import Problem, Stop
from bot.features.improve.steps import closing, cycles, proposing
from bot.runtime.durable import step
from bot.store.waits import Waiting

onboarding_needed = step(onboarding.onboarding_needed)
begin = step(cycles.begin)
open_cycle = step(cycles.open_cycle)
propose = step(proposing.propose)
judge = step(cycles.judge)
check_whole = step(closing.check_whole)
# These also run after a cancel, or once the time is up.
end_cycle = step(cycles.end_cycle, interruptible=False)
close = step(closing.close, interruptible=False)
close_as_it_is = step(closing.close_as_it_is, interruptible=False)
check_whole_late = step(closing.check_whole, interruptible=False)
approval_needed = step(publishing.approval_needed, interruptible=False)
publish = step(closing.publish, interruptible=False)
stopped = step(closing.stopped, interruptible=False)


async def improve(run: int) -> Result | Waiting:
    try:
        if waiting := await onboarding_needed(run):
            return waiting
    except Stop as stop:
        await _close(run, stop.problem)
        return await stopped(run, stop.problem)
    if no_pull := await _close(run, await _run_cycles(run)):
        return await stopped(run, no_pull)
    try:
        await _check(run)
        return await approval_needed(run) or await publish(run)
    except Stop as stop:
        return await stopped(run, stop.problem)


async def _run_cycles(run: int) -> Problem | None:
    """Run the cycles, and give what cut them short, if anything did."""
    try:
        await begin(run)
        while await open_cycle(run):
            await propose(run)
            await judge(run)
            await end_cycle(run)
    except Stop as stop:
        return stop.problem
    return None


async def _close(run: int, stop: Problem | None) -> Problem | None:
    try:
        return await close(run, stop)
    except Stop as failure:
        # A last winner that can't be kept doesn't take the lessons with it.
        return await close_as_it_is(run, stop or failure.problem)


async def _check(run: int) -> None:
    try:
        await check_whole(run)
    except Stop as stop:
        if stop.problem.code != "over_time":
            raise
        # The time limit ends the search. It doesn't take away what was found.
        await check_whole_late(run)
