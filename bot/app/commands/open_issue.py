"""`open_issue`: open an issue in a repo."""

from pydantic import Field

from bot.app.command import AboutTask, command
from bot.app.context import CommandContext
from bot.app.pull_actions import queue_action
from bot.domain.access import hidden_from_readers, without_names
from bot.domain.problems import Stop
from bot.runtime.operation import PEOPLE_AND_DISPATCHER


class OpenIssue(AboutTask):
    repo: str | None = Field(None, description="The repo's name. Leave it out for the task's repo.")
    title: str = Field(pattern=r"\S", max_length=240, description="The problem or wish, in one line.")
    body: str = Field(
        "", max_length=20_000, description="What a reader who has not seen this chat needs to know. Markdown."
    )


@command("run", callers=PEOPLE_AND_DISPATCHER)
def open_issue(context: CommandContext, given: OpenIssue) -> None:
    """Open an issue in a repo's tracker, when someone asks for one. No work is started on it."""
    task = context.task_at_hand(given.task)
    name = context.choose_repo(given.repo, task)
    if context.own_repo and not (task and task.own_repo):
        raise Stop("not_allowlisted", repo=name)
    hidden, text = hidden_from_readers(context.config, context.repos[name]), f"{given.title}\n{given.body}"
    if without_names(text, hidden) != text or (task and (task.private or task.repo in hidden)):
        raise Stop("pulls.too_public", repo=name)
    queue_action(context, "open_issue", name, task, title=given.title, body=given.body)
