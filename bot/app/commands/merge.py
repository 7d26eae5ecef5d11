"""`merge`: merge a task's pull request."""

import time

from pydantic import Field

from bot.app.command import AboutTask, command
from bot.app.context import CommandContext, has_pull
from bot.domain.kinds import Cause
from bot.domain.problems import Stop
from bot.domain.request import Request
from bot.runtime.operation import Words
from bot.store.tables import Task
from bot.store.tasks import pull_of, runs_of


class Merge(AboutTask):
    when_green: bool = Field(False, description="Wait until the commit's CI is green.")


@command("run", Words("merge", "合并", help_order=6))
def merge(context: CommandContext, given: Merge) -> str | None:
    """Merge the verified commit of a task's pull request."""
    task = task_to_merge(context, given.task)
    if not ((pull := pull_of(context.session, task)) and pull.state == "open"):
        raise Stop("replies.nothing_to_merge")
    context.require_approver(task)
    context.require_ended(task)
    if not pull.verified:
        raise Stop("replies.not_verified", task=task)
    if context.was_sent_before(_last_verified_at(context, task)):
        raise Stop("replies.merge_outdated", task=task)
    if not given.when_green:
        context.queue(task, Cause.MERGE, pull.verified).pull_id = pull.id
        return None
    # Nothing polls a repo that is in no config file.
    if task.own_repo:
        raise Stop("pulls.not_followed", task=task.name)
    pull.merge_run = None
    pull.merge_request = Request(
        asker=context.asker, text=pull.verified, language=context.request.language, sent_at=time.time()
    )
    return context.text("pulls.merge_waits", task=task.name, commit=pull.verified)


def _last_verified_at(context: CommandContext, task: Task) -> float:
    runs = runs_of(context.session, task.id)
    ends = [run.ended_at for run in runs if run.ended_at and run.cause != Cause.MERGE and run.verification]
    return max(ends, default=0)


def task_to_merge(context: CommandContext, number: int | None) -> Task:
    if not (task := context.pick_task(number, has_pull("open"))):
        raise Stop("replies.nothing_to_merge")
    return task
