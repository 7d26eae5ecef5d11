"""`accept`: an approver takes a change that has no test."""

from bot.app.command import AboutTask, command
from bot.app.context import CommandContext, Forbidden
from bot.app.housekeeping import queue_action, task_with_pull
from bot.domain.kinds import ResultShape
from bot.domain.problems import Stop
from bot.runtime.operation import Words
from bot.store.tasks import open_runs, runs_of
from bot.store.waits import CLOCK_SLACK_SECONDS


@command("person", Words("accept", "接受", help_order=6))
def accept(context: CommandContext, given: AboutTask) -> None:
    """Accept a draft that lacks only a test, so that it can be merged."""
    task = task_with_pull(context, given.task)
    if not context.may_approve(task):
        raise Forbidden("replies.not_an_approver", task=task)
    if open_runs(context.session, task.id):
        raise Stop("replies.still_open", task=task)
    last = runs_of(context.session, task.id)[-1]
    if not (last.result and last.result.shape == ResultShape.UNTESTED and last.result.delivery):
        raise Stop("untested.nothing_to_accept", task=task)
    if not context.terminal and context.request.sent_at + CLOCK_SLACK_SECONDS < (last.ended_at or 0):
        raise Stop("replies.outdated", task=task)
    queue_action(context, "accept", task.repo, task, commit=last.result.delivery.commit)
