"""`onboard`: bring a repo to octo-spec."""

from pydantic import Field

from bot.app.command import Input, command
from bot.app.context import CommandContext
from bot.domain.kinds import Cause, TaskKind
from bot.domain.problems import Stop
from bot.runtime.operation import Words
from bot.store.tables import Task
from bot.store.tasks import open_runs, pull_of


class Onboard(Input):
    repo: str = Field(description="The repo's name in the config.")


@command("run", Words("onboard", "onboard", help_order=7))
def onboard(context: CommandContext, given: Onboard) -> None:
    """Open a pull request that brings a repo to octo-spec."""
    context.require_repo(given.repo)
    begin_onboarding(context, given.repo)


def begin_onboarding(context: CommandContext, repo: str) -> None:
    for task in context.tasks(Task.kind == TaskKind.ONBOARD, Task.repo == repo, limit=1):
        pull = pull_of(context.session, task)
        if open_runs(context.session, task.id) or (pull and pull.verified and pull.state == "open"):
            raise Stop("replies.onboarding_under_way", task=task)
    context.queue(context.open_task(TaskKind.ONBOARD, repo, "Adopt octo-spec", "chore"), Cause.REQUEST, "")
