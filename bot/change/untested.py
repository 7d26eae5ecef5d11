"""The honest ways through for a change with no test: a demonstration, or a draft that an approver accepts."""

import asyncio
import time

from bot.change.coding import coder_answer
from bot.change.evidence import try_command
from bot.config.logs import masked, masked_tail
from bot.domain.demonstration import Demonstration, Shown
from bot.domain.problems import Problem, Stop
from bot.domain.verdict import Verification
from bot.forges import sanitize
from bot.runtime.active import ActiveRun
from bot.store.tables import TaskPicture
from bot.verify.output_diff import real_difference
from bot.verify.pages.screenshots import really_differs, take_screenshot
from bot.workspace.sandbox import Finished

UNTESTED = "untested.draft"
NO_BROWSER = "untested.no_browser"
MAX_OUTPUT = 20_000
MAX_DIFFERENCE = 3000
MAX_REASON = 300
TIMINGS = 5


def may_go_untested(run: ActiveRun, verification: Verification) -> bool:
    """Whether a test is all that the change lacks, and someone has given a way to do without one.

    For a bug fix, the coder's word is not enough: the plan or the requester has to say so.
    """
    if [each.code for each in verification.reasons] != ["no_tests"]:
        return False
    answer = coder_answer(run)
    if run.task.options.no_test or run.plan.no_test:
        return True
    return "fix" not in (run.task.change_type, answer.type) and bool(answer.demonstration or answer.no_test)


def untested_gap(run: ActiveRun) -> Problem:
    reason = sanitize(" ".join((run.plan.no_test or coder_answer(run).no_test).split())[:MAX_REASON])
    return Problem(code=UNTESTED, facts={"as_asked": run.task.options.no_test, "reason": reason})


async def demonstrate(run: ActiveRun, offered: Demonstration, commit: str) -> Shown:
    """Run the demonstration on both commits. Stops if it shows no difference."""
    run.note("demonstrating", commit=commit)
    offered = offered.model_copy(update={"command": masked(offered.command)})
    return await {"output": _compare, "timing": _time, "page": _photograph}[offered.kind](
        run, offered, commit
    )


async def _compare(run: ActiveRun, offered: Demonstration, commit: str) -> Shown:
    # The head goes in the middle, so that a clock which has moved on for it has for the base too.
    first, after, again = [await _run(run, offered, each) for each in (run.base, commit, run.base)]
    outputs = (masked_tail(each.output, MAX_OUTPUT) for each in (first, again, after))
    if not (difference := await asyncio.to_thread(real_difference, *outputs)):
        raise Stop("untested.same_output", command=offered.command)
    return Shown(**offered.model_dump(), difference=difference[:MAX_DIFFERENCE])


async def _photograph(run: ActiveRun, offered: Demonstration, commit: str) -> Shown:
    pictures, now = [], time.time()
    for each in (run.base, commit, run.base):
        async with (await run.workspace()).checkout(each) as worktree:
            done, png = await take_screenshot(
                worktree, offered, now=now, timeout=run.config.limits.gate_seconds
            )
        if not png:
            raise _failed(run, offered, each, done)
        pictures.append(png)
    first, after, again = pictures
    if not await asyncio.to_thread(really_differs, first, again, after):
        raise Stop("untested.same_page", url=offered.url)
    with run.write() as session:
        session.add_all(kept := [TaskPicture(task_id=run.task.id, content=png) for png in (first, after)])
    return Shown(**offered.model_dump(), before=kept[0].id, after=kept[1].id)


async def _time(run: ActiveRun, offered: Demonstration, commit: str) -> Shown:
    before, after = list[float](), list[float]()
    for _ in range(TIMINGS):
        for seconds, each in ((before, run.base), (after, commit)):
            seconds.append(round((await _run(run, offered, each)).seconds, 3))
    if max(after) >= min(before):
        raise Stop("untested.not_faster", command=offered.command, before=before, after=after)
    return Shown(**offered.model_dump(), seconds_before=before, seconds_after=after)


async def _run(run: ActiveRun, offered: Demonstration, commit: str) -> Finished:
    # One that fails on the base, for want of a new file or flag, would differ whatever the change does.
    if not (done := await try_command(run, offered.command, commit)).ok:
        raise _failed(run, offered, commit, done)
    return done


def _failed(run: ActiveRun, offered: Demonstration, commit: str, done: Finished) -> Stop:
    output = masked_tail(done.output, MAX_DIFFERENCE)
    return Stop("untested.failed", command=offered.command, on_base=commit == run.base, output=output)
