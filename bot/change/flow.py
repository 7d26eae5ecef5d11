"""From a request to a pull request: plan, code, check, repair, publish."""

from bot.change import coding, completion, onboarding, planning, preflight, publishing, subtasks
from bot.domain.outcome import Result
from bot.domain.problems import Stop
from bot.runtime.durable import step
from bot.store.waits import Waiting

# A pass starts again when more was asked, the plan was outgrown or the branch moved.
MAX_PASSES = 12

onboarding_needed = step(onboarding.onboarding_needed)
open_worktree = step(preflight.open_worktree)
plan = step(planning.plan)
advance = step(subtasks.advance)
code = step(coding.code)
repair = step(coding.repair)
check = step(completion.check_completion)
seal = step(publishing.seal)
approval_needed = step(publishing.approval_needed)
nothing_to_change = step(publishing.nothing_to_change)
# Once the push has begun, a cancel would only hide what was pushed.
publish = step(publishing.publish, interruptible=False)


async def change(run: int) -> Result | Waiting:
    if waiting := await onboarding_needed(run):
        return waiting
    await open_worktree(run)
    for _ in range(MAX_PASSES):
        if waiting := await plan(run):
            return waiting
        while (contract := await advance(run)) == "more":
            pass
        if contract == "replan":
            continue
        await code(run)
        checked = await check(run)
        while checked.gaps and not checked.stuck and checked.repairs < coding.MAX_REPAIRS:
            await repair(run, checked.repairs + 1, checked.gaps)
            checked = await check(run)
        if await seal(run, checked):
            if not checked.verification:
                return await nothing_to_change(run, checked)
            return await approval_needed(run) or await publish(run, checked)
    raise Stop("branch_busy")
