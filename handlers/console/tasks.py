"""The list of tasks, and which of them a person may see."""

from aiohttp import web
from sqlalchemy import ColumnElement, and_, func, select, true
from sqlalchemy.orm import Session, aliased

from bot.app.context import has_run
from bot.domain.access import Rights
from bot.domain.chat import bare_uid
from bot.domain.outcome import Outcome
from bot.domain.request import Asker
from bot.runtime.visibility import may_see, not_private
from bot.store.status import status_row
from bot.store.tables import NO_REPO, Run, State, Task
from bot.store.tasks import OPEN
from handlers.console.session import asker_of, page, worker_of

PAGE_SIZE = 25
MAX_SEARCH = 200


def _ended(how: ColumnElement[bool]) -> ColumnElement[bool]:
    each = aliased(Run)
    last = select(func.max(each.id)).group_by(each.task_id)
    return and_(~has_run(*OPEN), Task.id.in_(select(Run.task_id).where(Run.id.in_(last), how)))


STATUSES = {
    "active": has_run(State.QUEUED, State.RUNNING),
    "waiting": has_run(State.WAITING),
    "succeeded": _ended(Run.outcome == Outcome.SUCCEEDED),
    "failed": _ended(Run.outcome.not_in([Outcome.SUCCEEDED, Outcome.ABORTED])),
    "cancelled": _ended(Run.outcome == Outcome.ABORTED),
}


def visible_to(session: Session, rights: Rights, asker: Asker) -> ColumnElement[bool]:
    """`may_see` as a query. Of others' tasks with no repo, only an operator sees those that don't wait."""
    if asker.via == "terminal":
        return true()
    without_repo = Task.repo == NO_REPO
    if not rights.is_operator(asker):
        waiting = session.scalars(select(Task).where(without_repo, has_run(State.WAITING))).all()
        to_review = [task.id for task in waiting if may_see(session, rights, asker, task)]
        without_repo &= (Task.requester == bare_uid(asker.uid)) | Task.id.in_(to_review)
    return and_(
        without_repo | Task.repo.in_(rights.repos_for(asker)),
        Task.own_repo.is_(None),
        not_private(rights, asker),
    )


def task_of(request: web.Request, session: Session) -> Task:
    """A task that is hidden looks like one that doesn't exist."""
    task = session.get(Task, int(request.match_info["number"]))
    if task and may_see(session, worker_of(request).rights, asker_of(request), task):
        return task
    raise web.HTTPNotFound


async def show(request: web.Request) -> web.Response:
    worker, asker = worker_of(request), asker_of(request)
    asked = {
        name: request.query.get(name, "").replace("\0", "").strip()[:MAX_SEARCH]
        for name in ("q", "repo", "status", "who", "page")
    }
    number = max(1, int(asked["page"][:6])) if asked["page"].isdecimal() else 1
    with worker.db.read() as session:
        visible = visible_to(session, worker.rights, asker)
        where = [visible, *_filters(asked, asker)]
        total = session.scalar(select(func.count(Task.id)).where(*where)) or 0
        newest = select(Task).where(*where).order_by(Task.id.desc())
        tasks = session.scalars(newest.offset((number - 1) * PAGE_SIZE).limit(PAGE_SIZE)).all()
        rows = [status_row(session, task, "en") for task in tasks]
        repos = session.scalars(select(Task.repo).where(visible).distinct().order_by(Task.repo)).all()
    return page(
        request,
        "tasks.html",
        rows=rows,
        total=total,
        first=(number - 1) * PAGE_SIZE + 1,
        asked=asked,
        repos=repos,
        statuses=STATUSES,
        newer=number > 1 and request.rel_url.update_query(page=number - 1),
        older=number * PAGE_SIZE < total and request.rel_url.update_query(page=number + 1),
    )


def _filters(asked: dict[str, str], asker: Asker) -> list[ColumnElement[bool]]:
    words, number = asked["q"], asked["q"].upper().removeprefix("T")
    by_id = Task.id == (int(number) if number.isdecimal() and len(number) < 10 else 0)
    filters = {
        "q": by_id | Task.title.icontains(words, autoescape=True),
        "repo": Task.repo == asked["repo"],
        "status": STATUSES.get(asked["status"], true()),
        "who": Task.requester == bare_uid(asker.uid),
    }
    return [where for name, where in filters.items() if asked[name]]
