"""`remember`: write a rule into a repo, in a pull request."""

import re

from pydantic import Field

from bot.app.command import Input, command
from bot.app.context import CommandContext
from bot.change.pull_text import clip
from bot.domain.access import hidden_from_readers, without_names
from bot.domain.kinds import Cause, TaskKind
from bot.domain.problems import Stop
from bot.runtime.operation import PEOPLE_AND_DISPATCHER, Words

MAX_TITLE = 60


class Remember(Input):
    repo: str | None = Field(
        None, description="The repo's name. Leave it out for the one being talked about."
    )
    rule: str = Field(
        pattern=r"\S",
        max_length=2000,
        description="The rule as an order that makes sense by itself, such as: Always use Decimal for money.",
    )


def _after_slash(context: CommandContext, said: str) -> bool:
    """Tell whether the word follows a slash. Without one, "remember me on the login page" is a request."""
    return bool(re.search(rf"(?<!\S)[/／]{said}", context.request.text))


@command("run", Words("remember", "记住", when=_after_slash, help_order=None), callers=PEOPLE_AND_DISPATCHER)
def remember(context: CommandContext, given: Remember) -> None:
    """Keep a convention for all later work in a repo, by opening a pull request that adds it as a rule."""
    task = context.task_at_hand(None)
    name = context.choose_repo(given.repo, task)
    if without_names(given.rule, hidden_from_readers(context.config, context.repos[name])) != given.rule:
        raise Stop("pulls.too_public", repo=name)
    title = clip(" ".join(given.rule.split()), MAX_TITLE)
    context.queue(context.open_task(TaskKind.RULE, name, title, "docs"), Cause.REQUEST, given.rule)
