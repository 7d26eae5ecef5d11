"""`retitle`: give a task's pull request another title."""

from pydantic import Field

from bot.app.command import AboutTask, command
from bot.app.context import CommandContext
from bot.app.pull_actions import exact_words, queue_action, task_with_pull
from bot.runtime.operation import PEOPLE_AND_DISPATCHER


class Retitle(AboutTask):
    title: str = Field(pattern=r"\S", max_length=240, description="The whole new title, on one line.")


@command("run", exact_words("retitle", "改标题"), callers=PEOPLE_AND_DISPATCHER)
def retitle(context: CommandContext, given: Retitle) -> None:
    """Change the title of a task's pull request. No code changes, and later pushes keep the title."""
    task = task_with_pull(context, given.task)
    queue_action(context, "retitle", task.repo, task, title=given.title)
