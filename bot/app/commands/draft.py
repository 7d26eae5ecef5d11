"""`draft`: make a task's pull request a draft."""

from bot.app.command import AboutTask, command
from bot.app.context import CommandContext
from bot.app.pull_actions import exact_words, queue_action, task_with_pull
from bot.change.auto_merge import withdraw_merge
from bot.runtime.operation import PEOPLE_AND_DISPATCHER


@command("run", exact_words("draft", "转草稿"), callers=PEOPLE_AND_DISPATCHER)
def draft(context: CommandContext, given: AboutTask) -> None:
    """Mark a task's pull request as a draft, so that it can't be merged until someone says it is ready."""
    task = task_with_pull(context, given.task)
    withdraw_merge(context.session, task, "draft")
    queue_action(context, "draft", task.repo, task)
