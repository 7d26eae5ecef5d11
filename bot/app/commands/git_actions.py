"""`backport`, `revert` and `rebase`: changes that git makes, and the bot verifies."""

from pydantic import Field

from bot.app.command import TaskNumber, command
from bot.app.commands.start import NewTask, PullNumber, begin
from bot.app.context import IS_CHANGE, CommandContext
from bot.domain.kinds import Cause, TaskKind
from bot.domain.options import GitAction, TaskOptions
from bot.domain.problems import Stop
from bot.domain.slug import Slug
from bot.runtime.operation import PEOPLE_AND_DISPATCHER
from bot.store.tables import Task
from bot.store.tasks import pull_of, task_of_pull


class AboutChange(NewTask):
    task: TaskNumber | None = Field(None, description="The task that made the change, if it is the bot's.")
    pull: PullNumber | None = Field(None, description="Or else its pull request. Give `repo` with it.")


class Backport(AboutChange):
    base: str = Field(min_length=1, description="The branch that is to get the change.")


class Rebase(AboutChange):
    own_pull: bool = Field(False, description='True for "my PR" with no number.')


@command("run", callers=PEOPLE_AND_DISPATCHER)
def backport(context: CommandContext, given: Backport) -> None:
    """Copy a task's or a pull request's change to another branch, in a new pull request. Also cherry-pick."""
    _copy(context, given, GitAction.BACKPORT, given.base)


@command("run", callers=PEOPLE_AND_DISPATCHER)
def revert(context: CommandContext, given: AboutChange) -> None:
    """Undo a merged change in a new pull request. For one that isn't merged, steer or close it."""
    _copy(context, given, GitAction.REVERT, None)


@command("run", callers=PEOPLE_AND_DISPATCHER)
def rebase(context: CommandContext, given: Rebase) -> str | None:
    """Bring an open pull request up to date with its base, by merging the base in."""
    task = None if given.own_pull else _task_meant(context, given)
    if not task or (task.options.pull and not task.pushed):
        number = task.options.pull if task else given.pull
        options = TaskOptions(action=GitAction.MERGE_BASE, pull=number, own_pull=not number)
        begin(context, TaskKind.CHANGE, given, options, "chore")
        return None
    if not task.pushed or ((pull := pull_of(context.session, task)) and pull.state != "open"):
        raise Stop("talk.nothing_pushed", task=task.name)
    context.require_ended(task)
    context.queue(task, Cause.RETRY, "")
    return context.text("talk.merging_base", task=task)


def _task_meant(context: CommandContext, given: AboutChange) -> Task | None:
    """Find the bot's own task. None if a person's pull request is meant."""
    if not given.pull:
        return context.require_task(given.task, IS_CHANGE)
    task = task_of_pull(context.session, given.repo, given.pull)
    return task and context.require_task(task.id)


def _copy(context: CommandContext, given: AboutChange, action: GitAction, base: str | None) -> None:
    pull, name, change_type = given.pull, f"pr-{given.pull}", "fix"
    if task := _task_meant(context, given):
        if not task.pushed:
            raise Stop("talk.nothing_pushed", task=task.name)
        own = pull_of(context.session, task)
        if action is GitAction.REVERT and own and own.state != "merged":
            raise Stop("talk.not_merged", name=task.name)
        pull, name, change_type = pull or task.pr_number, task.slug or task.name, task.change_type
        given, base = given.model_copy(update={"task": task.id, "repo": task.repo}), base or task.options.base
    options = TaskOptions(action=action, source_pull=pull, base=base, slug=Slug.of(f"{action} {name}"))
    begin(context, TaskKind.CHANGE, given, options, change_type if action is GitAction.BACKPORT else "fix")
