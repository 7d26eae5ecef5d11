"""`ask-review`: ask people to review a task's pull request."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

from bot.app.command import AboutTask, command
from bot.app.context import CommandContext
from bot.app.pull_actions import exact_words, queue_action, task_with_pull
from bot.domain.people import people_named
from bot.domain.problems import Stop
from bot.runtime.operation import PEOPLE_AND_DISPATCHER
from bot.store.report import repo_of

Names = Annotated[
    list[Annotated[str, Field(pattern=r"\S", max_length=128)]],
    BeforeValidator(lambda given: re.findall(r"[^,，、]+", given) if isinstance(given, str) else given),
]


class AskReview(AboutTask):
    people: Names = Field(
        min_length=1, max_length=10, description="Each person's name, exactly as it was typed."
    )


@command("run", exact_words("ask-review", "请评审"), callers=PEOPLE_AND_DISPATCHER)
def ask_review(context: CommandContext, given: AskReview) -> None:
    """Ask people to review a task's pull request, on the forge and by direct message."""
    task = task_with_pull(context, given.task)
    if not (repo := repo_of(task, context.config)):
        raise Stop("not_allowlisted", repo=task.repo)
    found = {name: people_named(repo, name, context.worker.roster.name_of) for name in given.people}
    unclear = {
        "unknown": [name for name, people in found.items() if not people],
        "ambiguous": {
            name: [each.forge or each.octo for each in people] for name, people in found.items() if people[1:]
        },
    }
    meant = dict.fromkeys(people[0] for people in found.values() if len(people) == 1)
    if not meant:
        raise Stop("pulls.unclear_names", **unclear)
    queue_action(
        context, "ask_review", task.repo, task, people=[each.model_dump() for each in meant], **unclear
    )
