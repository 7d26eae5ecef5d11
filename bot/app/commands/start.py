"""Starting a task, or a follow-up of one."""

from typing import Literal

from bot.app.command import AboutTask, command
from bot.app.commands.steer import add_instruction
from bot.app.context import CommandContext
from bot.domain.kinds import Cause, TaskKind
from bot.runtime.feature import features
from bot.store.tables import Task
from bot.understanding.models import ChangeType


class Start(AboutTask):
    repo: str
    text: str
    kind: Literal["change", "inspect"] = "change"
    also_in: tuple[str, ...] = ()
    title: str = ""
    change_type: ChangeType = "feat"


@command("run")
def start(context: CommandContext, given: Start) -> str | None:
    """Start a task in each repo. A change that is asked for in a change's thread goes to that task."""
    task = context.task_at_hand(given.task, Task.kind == TaskKind.CHANGE, Task.repo == given.repo)
    if task and given.kind == task.kind == TaskKind.CHANGE and task.repo == given.repo and not given.also_in:
        if add_instruction(context, task, given.text):
            return context.text("replies.noted", task=task)
        context.queue(task, Cause.FOLLOW_UP, given.text)
        return None
    tasks = []
    for repo in (given.repo, *given.also_in):
        context.require_repo(repo)
        tasks.append(context.open_task(given.kind, repo, given.title, given.change_type))
    for task in tasks:
        task.linked = [f"{other.name} ({other.repo})" for other in tasks if other is not task]
        task.least_tier = "full" if task.linked else "trivial"
        for feature in features():
            feature.claim_task(context.session, task, context.repos[task.repo], given.text)
        context.queue(task, Cause.REQUEST, given.text)
    return None
