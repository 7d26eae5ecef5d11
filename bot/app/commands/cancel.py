"""`cancel`: stop a task."""

from sqlalchemy import select

from bot.app.command import AboutTask, command
from bot.app.context import CommandContext, Forbidden, has_run
from bot.change.auto_merge import withdraw_merge
from bot.domain.problems import Stop
from bot.runtime.operation import Words
from bot.store.tables import Pull, Task
from bot.store.tasks import OPEN, cancel_task, open_runs, pull_of


@command("run", Words("cancel", "取消", help_order=2))
def cancel(context: CommandContext, given: AboutTask) -> str | None:
    """Stop a task. Its work so far is kept."""
    task = task_to_cancel(context, given.task)
    runs, pull = open_runs(context.session, task.id), pull_of(context.session, task)
    if not (runs or (pull and pull.merge_request)):
        raise Stop("replies.nothing_to_cancel")
    if context.uid not in (task.requester, *(run.requester for run in runs)) and not context.may_approve(
        task
    ):
        raise Forbidden("replies.not_yours", task=task)
    told_here = pull and pull.merge_request and pull.merge_request.asker.place == context.asker.place
    withdrawn = withdraw_merge(context.session, task, "cancelled")
    if not runs:
        if not withdrawn:
            raise Stop("replies.nothing_to_cancel")
        return None if told_here else context.text("pulls.merge_cancelled", task=task.name)
    cancel_task(context.session, context.config, task.id, context.asker.name)
    # In the task's own thread, its result is answer enough.
    return None if context.asker.place == task.thread else context.text("replies.cancelling", task=task)


def task_to_cancel(context: CommandContext, number: int | None) -> Task:
    """Find the task that is meant. Outside a task's thread, a bare "cancel" is about one's own."""
    own = [] if context.channel and context.channel.is_thread else [Task.requester == context.uid]
    to_merge = Task.id.in_(select(Pull.task_id).where(Pull.state == "open", Pull.merge_request.is_not(None)))
    if not (task := context.pick_task(number, has_run(*OPEN) | to_merge, *own)):
        raise Stop("replies.nothing_to_cancel")
    return task
