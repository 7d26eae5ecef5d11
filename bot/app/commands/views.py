"""The operations that the console's pages read through. Each answers with data, not with a text."""

from pydantic import BaseModel, Field

from bot.app.command import Input, TaskNumber, command
from bot.app.context import CommandContext, NotFound
from bot.app.views.access import readable_task
from bot.app.views.task_list import Search, TaskList, task_list
from bot.app.views.task_page import Diff, TaskPage, diff_of, task_page, version_of
from bot.domain.kinds import NO_REPO
from bot.runtime.operation import Caller
from bot.store.names import name_of
from bot.store.spending import CHAT, Line, Spending, spending
from bot.store.tables import TaskPicture

CONSOLE = frozenset({Caller.CONSOLE})
# In place of the repos that the reader may no longer use.
OTHER = "(other)"


class OneTask(Input):
    task: TaskNumber


class OnePicture(OneTask):
    picture: int = Field(ge=0, lt=2**31)


class Period(Input):
    days: int = Field(30, ge=1, le=90)


class TaskVersion(BaseModel):
    version: str


class PictureFile(BaseModel):
    content: bytes


class SpendPage(BaseModel):
    report: Spending
    # False: it is only the reader's own.
    is_whole: bool
    names: dict[str, str]  # by uid


@command("read", callers=CONSOLE)
def list_tasks(context: CommandContext, given: Search) -> TaskList:
    """List what waits for you, your tasks that are under way, and a page of all that you may read."""
    return task_list(context, given)


@command("read", callers=CONSOLE)
def show_task(context: CommandContext, given: OneTask) -> TaskPage:
    """Give all about a task."""
    return task_page(context, readable_task(context, given.task))


@command("read", callers=CONSOLE)
def task_version(context: CommandContext, given: OneTask) -> TaskVersion:
    """Give a value that changes when the answer of `show_task` does."""
    return TaskVersion(version=version_of(context.session, readable_task(context, given.task)))


@command("read", callers=CONSOLE)
def task_diff(context: CommandContext, given: OneTask) -> Diff:
    """Give a task's diff, with the checks of its commit."""
    return diff_of(context, readable_task(context, given.task))


@command("read", callers=CONSOLE)
def task_picture(context: CommandContext, given: OnePicture) -> PictureFile:
    """Give one of a task's pictures."""
    task, picture = readable_task(context, given.task), context.session.get(TaskPicture, given.picture)
    if not (picture and picture.task_id == task.id):
        raise NotFound("console.no_such_picture")
    return PictureFile(content=picture.content)


@command("read", callers=CONSOLE)
def show_spend(context: CommandContext, given: Period) -> SpendPage:
    """Give the spend and the pull requests of the last days: everyone's for an operator, or else your own."""
    session, is_whole = context.session, context.is_operator
    report = spending(session, given.days, None if is_whole else context.uid)
    if not is_whole:
        for name in report.by_repo.keys() - {*context.repos, NO_REPO, CHAT}:
            report.by_repo[OTHER] = report.by_repo.get(OTHER, Line()) + report.by_repo.pop(name)
    names = {uid: name_of(session, context.worker.roster, uid) for uid in report.by_person}
    return SpendPage(report=report, is_whole=is_whole, names=names)
