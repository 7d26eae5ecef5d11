"""`rerun-ci`: start the failed checks of a task's pull request again."""

from bot.app.command import AboutTask, command
from bot.app.context import CommandContext
from bot.app.pull_actions import exact_words, queue_action, task_with_pull
from bot.runtime.operation import PEOPLE_AND_DISPATCHER


@command("run", exact_words("rerun-ci", "重跑CI", "rerun[ _]ci|重跑 CI"), callers=PEOPLE_AND_DISPATCHER)
def rerun_ci(context: CommandContext, given: AboutTask) -> None:
    """Run the failed CI checks of a task's pull request again, as they are. This fixes and pushes nothing."""
    task = task_with_pull(context, given.task)
    queue_action(context, "rerun_ci", task.repo, task)
