"""`steer`: add to a task, whether it is under way, waiting or finished."""

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from bot.app.command import AboutTask, command
from bot.app.context import IS_CHANGE, CommandContext
from bot.change.auto_merge import withdraw_merge
from bot.domain.kinds import Cause, TaskKind, WaitKind
from bot.domain.problems import Stop
from bot.runtime.operation import PEOPLE_AND_DISPATCHER
from bot.store.tables import Run, State, Task
from bot.store.tasks import instruct, open_runs
from bot.store.waits import open_wait

CODING = (Cause.REQUEST, Cause.FOLLOW_UP, Cause.RETRY, Cause.REWORK)


class Steer(AboutTask):
    plan_first: bool = Field(False, description="True if they want to see the plan before any more code.")
    # The instruction as it was written.
    text: SkipJsonSchema[str] = ""


@command("run", callers=PEOPLE_AND_DISPATCHER)
def steer(context: CommandContext, given: Steer) -> str | None:
    """Pass the message on to a change: a correction, a complaint, more to do, or the answer to its question.

    A change that has finished goes on in the same pull request.
    """
    task = context.require_task(given.task, IS_CHANGE)
    if given.plan_first:
        task.set_options(plan_first=True)
    return steer_task(context, task, given.text)


def steer_task(context: CommandContext, task: Task, text: str) -> str | None:
    """Add to the task's run under way, or start a follow-up if there is none or it has begun to publish."""
    if task.kind != TaskKind.CHANGE:
        raise Stop("talk.not_a_change", task=task)
    withdraw_merge(context.session, task)
    if not (runs := [run for run in open_runs(context.session, task.id) if _takes_instructions(run)]):
        context.queue(task, Cause.FOLLOW_UP, text)
        return None
    run, wait = runs[-1], open_wait(context.session, runs[-1].id)
    if run.held_by:
        context.require_owner(task)
    if wait and wait.kind == WaitKind.QUESTION:
        answer = context.request_with(f"Question: {wait.subject}\nAnswer: {text}")
        instruct(context.session, run, "answer", answer)
        context.resume(run, wait, "answered")
    else:
        instruct(context.session, run, "request", context.request_with(text))
        run.held_by = None
        # What waits for approval is no longer what is wanted.
        if wait and wait.kind != WaitKind.ONBOARDING:
            context.resume(run, wait, "superseded")
    return context.text("replies.noted", task=task)


def _takes_instructions(run: Run) -> bool:
    return run.cause in CODING and not run.cancelled_by and (not run.sealed or run.state == State.WAITING)
