"""`merge`: merge a task's pull request."""

from sqlalchemy import select

from bot.app.command import AboutTask, command
from bot.app.context import CommandContext, Forbidden
from bot.domain.kinds import Cause
from bot.domain.problems import Stop
from bot.runtime.operation import Words
from bot.store.tables import Pull, Task
from bot.store.tasks import open_runs, pull_of


@command("run", Words("merge", "合并", help_order=6))
def merge(context: CommandContext, given: AboutTask) -> None:
    """Merge the verified commit of a task's pull request."""
    task = task_to_merge(context, given.task)
    if not ((pull := pull_of(context.session, task)) and pull.state == "open"):
        raise Stop("replies.nothing_to_merge")
    if not context.may_approve(task):
        raise Forbidden("replies.not_an_approver", task=task)
    if open_runs(context.session, task.id):
        raise Stop("replies.still_open", task=task)
    if not pull.verified:
        raise Stop("replies.not_verified", task=task)
    context.queue(task, Cause.MERGE, pull.verified).pull_id = pull.id


def task_to_merge(context: CommandContext, number: int | None) -> Task:
    if not (task := context.pick_task(number, Task.id.in_(select(Pull.task_id).where(Pull.state == "open")))):
        raise Stop("replies.nothing_to_merge")
    return task
