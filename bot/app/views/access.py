"""Which tasks a person may read."""

from sqlalchemy import ColumnElement, and_, select, true

from bot.app.context import CommandContext, NotFound, has_run
from bot.domain.kinds import NO_REPO, WaitKind
from bot.runtime.visibility import not_private
from bot.store.tables import State, Task

# The waits that anyone who can see the task may end. They are put to the requester.
OPEN_WAITS = (WaitKind.QUESTION, WaitKind.ONBOARDING)


def readable_task(context: CommandContext, number: int) -> Task:
    """Fetch a task, or refuse it as if it didn't exist. An operator can also read those of a removed repo."""
    task = context.session.get(Task, number)
    if task and (context.can_see(task) or (context.is_operator and not task.own_repo)):
        return task
    raise NotFound("replies.no_such_task", number=number)


def readable(context: CommandContext) -> ColumnElement[bool]:
    """`readable_task` as a query. Others' tasks with no repo are listed only while they wait for a review."""
    if context.is_operator:
        return true() if context.terminal else Task.own_repo.is_(None)
    # The concat keeps the database off the index of repos, which would list nearly every task.
    repo = Task.repo.concat("")
    waiting = context.session.scalars(select(Task).where(repo == NO_REPO, has_run(State.WAITING)))
    to_review = Task.id.in_([task.id for task in waiting if context.can_see(task)])
    return and_(
        repo.in_(context.repos) | ((repo == NO_REPO) & ((Task.requester == context.uid) | to_review)),
        Task.own_repo.is_(None),
        not_private(context.worker.rights, context.asker),
    )
