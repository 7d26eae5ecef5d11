"""A task's page."""

from dataclasses import dataclass
from typing import Any

from aiohttp import web
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from bot.config.logs import redact
from bot.domain.chat import bare_uid
from bot.runtime.visibility import may_review, may_steer
from bot.store import budget
from bot.store.progress import describe, events_of, remarks
from bot.store.report import repo_of, result_text
from bot.store.status import status_row
from bot.store.tables import NO_REPO, Event, Outgoing, Run, Task, Wait, Work
from bot.store.tasks import OPEN, pull_of, runs_of
from bot.store.waits import open_wait
from handlers.console.diff import files_of
from handlers.console.session import asker_of, digest, page, worker_of
from handlers.console.tasks import task_of
from handlers.features import provided

# Of the engine's tool calls in one stage.
MAX_TOOLS = 50


@dataclass
class Moment:
    at: float
    kind: str
    text: str
    tools: list[str]


async def show(request: web.Request) -> web.Response:
    with worker_of(request).db.read() as session:
        task = task_of(request, session)
        if request.query.get("unless") == _version(session, task):
            return web.Response(status=204)
        return task_page(request, session, task)


async def whole_diff(request: web.Request) -> web.Response:
    with worker_of(request).db.read() as session:
        task = task_of(request, session)
        return web.Response(text=redact(session.get_one(Work, task.id).diff or ""))


def task_page(
    request: web.Request, session: Session, task: Task, *, notice: str = "", status: int = 200
) -> web.Response:
    worker, asker = worker_of(request), asker_of(request)
    version = _version(session, task)
    row = status_row(session, task, "en")
    run = row.run
    # Read after the wait, so that the buttons never stand for a newer plan than the one shown.
    wait = open_wait(session, run.id)
    session.refresh(task)
    runs = runs_of(session, task.id)
    of_features: dict[str, Any] = {"to_review": None, "loop_run": None}
    for facts in provided("console", "TASK_FACTS"):
        of_features |= facts(session, task, wait)
    repo, rights = repo_of(task, worker.config), worker.rights
    approver = rights.may_approve(asker, repo) if repo else may_review(session, rights, asker, task)
    askers = [task.requester, *(each.requester for each in runs if each.state in OPEN)]
    return page(
        request,
        "task.html",
        status=status,
        notice=notice,
        version=version,
        task=task,
        run=run,
        stage=row.stage,
        timeline=[(each, _moments(session, each)) for each in runs],
        wait=wait,
        wait_diff=files_of(_attachment(session, run)) if wait else [],
        approver=approver,
        may_cancel=approver or bare_uid(asker.uid) in askers,
        may_retry=task.repo != NO_REPO or may_steer(rights, asker, task),
        told=result_text(session, run) if run.result else "",
        remarks=remarks(session, run.id),
        verification=next((each.verification for each in reversed(runs) if each.verification), None),
        diff=files_of(session.scalar(select(Work.diff).where(Work.task_id == task.id)) or ""),
        by_role=budget.cost_by_role(session, task.id),
        pull=pull_of(session, task),
        **of_features,
    )


def _version(session: Session, task: Task) -> str:
    """Changes whenever the page would, and is cheap enough to ask for every few seconds."""
    states = session.execute(
        select(Run.state, Run.cancelled_by).where(Run.task_id == task.id).order_by(Run.id)
    )
    last_event = select(func.max(Event.id)).join(Run).where(Run.task_id == task.id)
    pull, cost = pull_of(session, task), budget.task_cost(session, task.id)
    return digest([states.all(), session.scalar(last_event), cost, task.candidate, pull and pull.state])


def _attachment(session: Session, run: Run) -> str:
    """What chat was sent with the run's wait."""
    return session.scalar(select(Outgoing.text).where(Outgoing.key == f"wait:{run.id}:{run.leg}:file")) or ""


def _moments(session: Session, run: Run) -> list[Moment]:
    moments: list[Moment] = []
    for event in events_of(session, run.id):
        text, last = describe(event, "en"), moments[-1] if moments else None
        if last and event.kind == "tool":
            last.tools = [*last.tools, text][-MAX_TOOLS:]
        elif last and event.kind == last.kind and event.kind in ("coding", "queued"):
            last.text = text
        else:
            moments.append(Moment(event.at, event.kind, text, []))
    for wait in session.scalars(select(Wait).where(Wait.run_id == run.id, Wait.answered_at.is_not(None))):
        text = f"{str(wait.answer).capitalize()} by {wait.answered_by}."
        moments.append(Moment(wait.answered_at or 0, "answer", text, []))
    return sorted(moments, key=lambda moment: moment.at)
