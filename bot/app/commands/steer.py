"""Adding to a task that is under way."""

from bot.app.command import AboutTask, command
from bot.app.context import CommandContext
from bot.domain.kinds import Cause, TaskKind, WaitKind
from bot.domain.problems import Stop
from bot.store.tables import Run, State, Task
from bot.store.tasks import instruct, open_runs
from bot.store.waits import open_wait

CODING = (Cause.REQUEST, Cause.FOLLOW_UP, Cause.RETRY, Cause.REWORK)


class Steer(AboutTask):
    text: str


@command("run")
def steer(context: CommandContext, given: Steer) -> str:
    """Give more instructions to a change that is under way."""
    task = context.task_at_hand(given.task, Task.kind == TaskKind.CHANGE)
    if not (task and task.kind == TaskKind.CHANGE and add_instruction(context, task, given.text)):
        raise Stop("replies.chat", repo=context.example_repo)
    return context.text("replies.noted", task=task)


def add_instruction(context: CommandContext, task: Task, text: str) -> bool:
    """Add to the task's run under way. False if there is none, or it has begun to publish."""
    runs = [run for run in open_runs(context.session, task.id) if _takes_instructions(run)]
    if not runs:
        return False
    instruct(context.session, runs[-1], "request", context.request_with(text))
    # What waits for approval is no longer what is wanted.
    if (wait := open_wait(context.session, runs[-1].id)) and wait.kind != WaitKind.ONBOARDING:
        context.resume(runs[-1], wait, "superseded")
    return True


def _takes_instructions(run: Run) -> bool:
    return run.cause in CODING and not run.cancelled_by and (not run.sealed or run.state == State.WAITING)
