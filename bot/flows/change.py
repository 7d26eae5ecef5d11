"""From a request to a pull request: code, verify, repair, publish."""

from bot.flows.durable import step
from bot.problems import Stop
from bot.runs.outcome import Result
from bot.runs.waits import Waiting
from bot.steps import branch, coding, completion, publishing

MAX_CATCH_UPS = 3

code = step(coding.code)
repair = step(coding.repair)
check = step(completion.check_completion)
catch_up = step(branch.catch_up)
approval_needed = step(publishing.approval_needed)
nothing_to_change = step(publishing.nothing_to_change)
# Once the push has begun, a cancel would only hide what was pushed.
publish = step(publishing.publish, interruptible=False)


async def change(run: int) -> Result | Waiting:
    await code(run)
    for _ in range(MAX_CATCH_UPS):
        checked = await check(run)
        while checked and checked.gaps and checked.repairs < coding.MAX_REPAIRS:
            await repair(run, checked.repairs + 1, checked.gaps)
            checked = await check(run)
        if not checked:
            return await nothing_to_change(run)
        # Only the very commit that was checked is pushed.
        if not await catch_up(run):
            return await approval_needed(run) or await publish(run, checked)
    raise Stop("branch_busy")
