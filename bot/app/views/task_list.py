"""The list of tasks: what waits for the reader, their own that are under way, and all that they may read."""

import time
from typing import Annotated

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, and_, exists, func, or_, select
from sqlalchemy.orm import aliased

from bot.app.command import Input
from bot.app.context import CommandContext, has_pull, has_run
from bot.app.views.access import OPEN_WAITS, readable
from bot.app.views.rows import SHAPE, TaskRow, task_rows
from bot.domain.chat import bare_uid
from bot.domain.kinds import NO_REPO, ResultShape
from bot.domain.outcome import Outcome
from bot.domain.search import folded
from bot.store.tables import Pull, Run, State, Task, Wait
from bot.store.tasks import OPEN
from bot.store.waits import OWN_WAITS

PAGE_SIZE = 25
MAX_SEARCH = 200
MAX_WORDS = 10
GAP_DAYS = 7
FAILURES = [each for each in Outcome if each not in (Outcome.SUCCEEDED, Outcome.ABORTED)]


def _of_last_run(column: ColumnElement[str | None]) -> ColumnElement[str | None]:
    return select(column).where(Run.task_id == Task.id).order_by(Run.id.desc()).limit(1).scalar_subquery()


def _ended(*outcomes: Outcome) -> ColumnElement[bool]:
    return and_(~has_run(*OPEN), _of_last_run(Run.outcome.expression).in_(outcomes))


def _pull_is(*where: ColumnElement[bool]) -> ColumnElement[bool]:
    return exists().where(Pull.task_id == Task.id, Pull.url == Task.pr_url, *where)


def _has_outcome(*outcomes: Outcome) -> ColumnElement[bool]:
    return Task.id.in_(select(Run.task_id).where(Run.outcome.in_(outcomes)))


# For what most tasks are, the database goes from the newest until a page is full. The `has_` conditions let
# it find the rarer ones by an index.
STATUSES = {
    "active": has_run(State.QUEUED, State.RUNNING),
    "waiting": has_run(State.WAITING),
    "succeeded": _ended(Outcome.SUCCEEDED),
    "failed": _has_outcome(*FAILURES) & _ended(*FAILURES),
    "cancelled": _has_outcome(Outcome.ABORTED) & _ended(Outcome.ABORTED),
    "open": has_pull("open") & _pull_is(Pull.state.concat("") == "open", ~Pull.draft),
    "draft": has_pull("open") & _pull_is(Pull.state.concat("") == "open", Pull.draft.expression),
    "merged": _pull_is(Pull.state.concat("") == "merged"),
    "closed": has_pull("closed") & _pull_is(Pull.state.concat("") == "closed"),
}
SearchText = Annotated[str, Field(max_length=MAX_SEARCH)]


class Search(Input):
    q: SearchText = Field("", description="Words of the title in any order, or a task's id.")
    repo: SearchText = ""
    status: SearchText = Field("", description=f"One of: {', '.join(STATUSES)}.")
    who: SearchText = Field("", description="`me` for one's own tasks.")
    page: int = Field(1, ge=1, lt=10**6)


class TaskList(BaseModel):
    # These two are filled only for the first page with no filter.
    needs: list[TaskRow]
    running: list[TaskRow]
    more_needs: int
    rows: list[TaskRow]
    has_older: bool
    # The repos that one can filter by, and those that one can ask for a change in.
    repos: list[str]
    usable: list[str]
    default_repo: str | None


def task_list(context: CommandContext, search: Search) -> TaskList:
    session, visible = context.session, readable(context)
    newest = select(Task.id).where(visible).order_by(Task.id.desc())
    page = newest.where(*_filters(context, search)).offset((search.page - 1) * PAGE_SIZE)
    ids = session.scalars(page.limit(PAGE_SIZE + 1)).all()

    needs, running = dict[int, str](), list[int]()
    if search == Search():
        needs = _waits(context, visible) | _pulls(context, visible) | _gaps(context, visible)
        own = newest.where(has_run(*OPEN), Task.requester.concat("") == context.uid, Task.id.not_in(needs))
        running = list(session.scalars(own.limit(PAGE_SIZE)))
    needing = task_rows(session, list(needs)[:PAGE_SIZE])
    return TaskList(
        needs=[row.model_copy(update={"need": needs[row.id]}) for row in needing],
        running=task_rows(session, running),
        more_needs=len(needs) - len(needing),
        rows=task_rows(session, ids[:PAGE_SIZE]),
        has_older=len(ids) > PAGE_SIZE,
        repos=sorted({*context.repos, *_other_repos(context)}),
        usable=list(context.repos),
        default_repo=context.default_repo,
    )


def _filters(context: CommandContext, search: Search) -> list[ColumnElement[bool]]:
    where = [Task.repo.concat("") == search.repo] if search.repo else []
    if search.status in STATUSES:
        where.append(STATUSES[search.status])
    if search.who:
        where.append(Task.requester == context.uid)
    if words := folded(search.q).split()[:MAX_WORDS]:
        each, number = aliased(Task), words[0].removeprefix("t")
        titled = select(each.id).where(*(each.folded_title.contains(word, autoescape=True) for word in words))
        is_id = len(words) == 1 and number.isdecimal() and len(number) < 10
        where.append(or_(Task.id.in_(titled), *([Task.id == int(number)] if is_id else [])))
    return where


def _other_repos(context: CommandContext) -> list[str]:
    """List the other values of the repo filter: no repo, or for an operator one that was removed."""
    if not context.is_operator:
        own = exists().where(Task.repo == NO_REPO, Task.requester.concat("") == context.uid)
        return [NO_REPO] if context.session.scalar(select(own)) else []
    # From one name to the next in the index. DISTINCT would read all of it.
    repos = [""]
    while name := context.session.scalar(select(func.min(Task.repo)).where(Task.repo > repos[-1])):
        repos.append(name)
    return repos[1:]


def _waits(context: CommandContext, visible: ColumnElement[bool]) -> dict[int, str]:
    """Find the tasks that wait for this person's word, those that have waited longest first."""
    session, rights = context.session, context.worker.rights
    approved = {name for name, repo in context.repos.items() if rights.may_approve(context.asker, repo)}

    def is_mine(task: int, repo: str, requester: str, kind: str) -> bool:
        if kind in (*OWN_WAITS, *OPEN_WAITS):
            return requester == context.uid
        return context.may_approve(session.get_one(Task, task)) if repo == NO_REPO else repo in approved

    waits = select(Task.id, Task.repo, Run.requester, Wait.kind).select_from(Wait).join(Run).join(Task)
    waits = waits.where(Wait.expires_at > 0, visible).order_by(Wait.expires_at)
    return {each.id: each.kind for each in session.execute(waits).all() if is_mine(*each)}


def _pulls(context: CommandContext, visible: ColumnElement[bool]) -> dict[int, str]:
    """Find the pull requests that this person is asked to accept without a test, or to review."""
    rights = context.worker.rights
    approved = {name: repo for name, repo in context.repos.items() if rights.may_approve(context.asker, repo)}
    # As in chat, an operator isn't asked to review for a repo that has reviewers of its own.
    reviewed = [
        name
        for name, repo in approved.items()
        if context.uid in ([bare_uid(each.octo) for each in repo.reviewers if each.octo] or [context.uid])
    ]
    repo = Task.repo.concat("")
    untested = Pull.verified.is_(None) & (_of_last_run(SHAPE) == ResultShape.UNTESTED) & repo.in_(approved)
    ready = Pull.verified.is_not(None) & ~Pull.draft & Pull.merge_request.is_(None) & repo.in_(reviewed)
    pulls = select(Task.id, Pull.verified).select_from(Pull).join(Task).order_by(Pull.id)
    pulls = pulls.where(Pull.state == "open", Pull.url == Task.pr_url, ~has_run(*OPEN), visible)
    found = context.session.execute(pulls.where(untested | ready))
    return {task: "review" if verified else "accept" for task, verified in found}


def _gaps(context: CommandContext, visible: ColumnElement[bool]) -> dict[int, str]:
    """Find the tasks whose last run was this person's, and lately ended at a gap in the request."""
    later = aliased(Run)
    gaps = select(Task.id).select_from(Run).join(Task).order_by(Run.id)
    gaps = gaps.where(
        Run.outcome == Outcome.SPEC_GAP,
        Run.requester.concat("") == context.uid,
        Run.ended_at + GAP_DAYS * 86400 > time.time(),
        ~exists().where(later.task_id == Run.task_id, later.id > Run.id),
        Task.erased_at.is_(None),
        visible,
    )
    return dict.fromkeys(context.session.scalars(gaps), "gap")
