"""`accept`: an approver takes a change that has no test."""

from bot.app.command import AboutTask, command
from bot.app.context import CommandContext
from bot.app.pull_actions import queue_action, task_with_pull
from bot.domain.kinds import ResultShape
from bot.domain.problems import Stop
from bot.runtime.operation import Words
from bot.store.tasks import runs_of


@command("person", Words("accept", "接受", help_order=6))
def accept(context: CommandContext, given: AboutTask) -> None:
    """Accept a draft that lacks only a test, so that it can be merged."""
    task = task_with_pull(context, given.task)
    context.require_approver(task)
    context.require_ended(task)
    last = runs_of(context.session, task.id)[-1]
    if not (last.result and last.result.shape == ResultShape.UNTESTED and last.result.delivery):
        raise Stop("untested.nothing_to_accept", task=task)
    if context.was_sent_before(last.ended_at or 0):
        raise Stop("replies.outdated", task=task)
    queue_action(context, "accept", task.repo, task, commit=last.result.delivery.commit)
