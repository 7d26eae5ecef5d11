"""What the commands about a task's pull request share: finding the task, and storing what to do."""

from typing import Any

from bot.app.context import CommandContext, Forbidden, has_pull
from bot.domain.problems import Stop
from bot.domain.request import Request
from bot.runtime.operation import Words
from bot.store.tables import ForgeAction, Task
from bot.store.tasks import pull_of


def task_with_pull(context: CommandContext, number: int | None, state: str = "open") -> Task:
    """Find the task whose PR is meant, if the asker may change it. `state` chooses among several."""
    task = context.pick_task(number, has_pull(state))
    if not task:
        raise Stop("pulls.which")
    if task.erased_at:
        raise Stop("privacy.is_erased", task=task.name)
    if not pull_of(context.session, task):
        raise Stop("pulls.has_none", task=task.name)
    if not context.may_direct(task):
        raise Forbidden("pulls.not_yours", task=task.name)
    return task


def queue_action(context: CommandContext, kind: str, repo: str, task: Task | None, /, **facts: Any) -> None:
    """Store one of the `ACTIONS` of `bot/change/housekeeping.py`. Its answer comes once it is done."""
    request = Request(asker=context.asker, text="", language=context.request.language)
    context.session.add(ForgeAction(kind=kind, repo=repo, task=task, request=request, facts=facts))


def exact_words(en: str, zh: str, also: str | None = None) -> Words:
    """Words that also open ordinary sentences. They count only after a slash or before a task's id."""
    return Words(en, zh, also=also, is_exact=True, help_order=None)
