"""`reopen`: open a task's closed pull request again."""

from bot.app.command import AboutTask, command
from bot.app.context import CommandContext
from bot.app.pull_actions import exact_words, queue_action, task_with_pull
from bot.runtime.operation import PEOPLE_AND_DISPATCHER


@command("run", exact_words("reopen", "重新打开"), callers=PEOPLE_AND_DISPATCHER)
def reopen(context: CommandContext, given: AboutTask) -> None:
    """Open a task's closed pull request again."""
    task = task_with_pull(context, given.task, "closed")
    queue_action(context, "reopen", task.repo, task)
