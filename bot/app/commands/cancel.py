"""`cancel`: stop a task."""

from bot.app.command import AboutTask, command
from bot.app.context import CommandContext, Forbidden, has_run
from bot.domain.problems import Stop
from bot.runtime.operation import Words
from bot.store.tables import Task
from bot.store.tasks import OPEN, cancel_task, open_runs


@command("run", Words("cancel", "取消", help_order=2))
def cancel(context: CommandContext, given: AboutTask) -> str | None:
    """Stop a task. Its work so far is kept."""
    task = task_to_cancel(context, given.task)
    if not (runs := open_runs(context.session, task.id)):
        raise Stop("replies.nothing_to_cancel")
    if context.uid not in (task.requester, *(run.requester for run in runs)) and not context.may_approve(
        task
    ):
        raise Forbidden("replies.not_yours", task=task)
    cancel_task(context.session, context.config, task.id, context.asker.name)
    # In the task's own thread, its result is answer enough.
    return None if context.asker.place == task.thread else context.text("replies.cancelling", task=task)


def task_to_cancel(context: CommandContext, number: int | None) -> Task:
    """Find the task that is meant. Outside a task's thread, a bare "cancel" is about one's own."""
    own = [] if context.channel and context.channel.is_thread else [Task.requester == context.uid]
    if not (task := context.pick_task(number, has_run(*OPEN), *own)):
        raise Stop("replies.nothing_to_cancel")
    return task
