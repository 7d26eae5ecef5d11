"""`close`: close a task's pull request without merging it."""

from bot.app.command import AboutTask, command
from bot.app.context import CommandContext
from bot.app.pull_actions import exact_words, queue_action, task_with_pull
from bot.change.auto_merge import withdraw_merge
from bot.runtime.operation import PEOPLE_AND_DISPATCHER


@command("run", exact_words("close", "关闭"), callers=PEOPLE_AND_DISPATCHER)
def close(context: CommandContext, given: AboutTask) -> None:
    """Close a task's pull request without merging it. Its branch stays, and it can be reopened."""
    task = task_with_pull(context, given.task)
    context.require_ended(task)
    withdraw_merge(context.session, task, "closed")
    queue_action(context, "close", task.repo, task)
