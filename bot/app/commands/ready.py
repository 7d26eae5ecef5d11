"""`ready`: take a task's pull request out of draft."""

from bot.app.command import AboutTask, command
from bot.app.context import CommandContext
from bot.app.pull_actions import exact_words, queue_action, task_with_pull
from bot.runtime.operation import PEOPLE_AND_DISPATCHER


@command("run", exact_words("ready", "就绪"), callers=PEOPLE_AND_DISPATCHER)
def ready(context: CommandContext, given: AboutTask) -> None:
    """Mark a task's draft pull request as ready for review. This merges nothing."""
    task = task_with_pull(context, given.task)
    queue_action(context, "ready", task.repo, task)
