"""A task's buttons. They are chat's own commands, so the rights are the same."""

import time
import uuid

from aiohttp import web
from sqlalchemy.orm import Session

import prompts
from bot.config.logs import masked
from bot.domain.chat import Channel
from bot.domain.problems import Stop
from bot.domain.request import Asker, Request
from bot.runtime.worker import Worker
from bot.store import outbox
from bot.store.report import repo_of
from bot.store.tables import Run, Task
from bot.store.tasks import open_runs, runs_of
from bot.store.waits import open_wait
from bot.understanding import Kind, Understood
from handlers.chat.router import obey
from handlers.chat.turn import Reply, Turn
from handlers.console.session import asker_of, worker_of
from handlers.console.sign_in import field, redirect
from handlers.console.task import task_page
from handlers.console.tasks import task_of

MAX_TEXT = 4000
FORBIDDEN = ("not_an_approver", "not_yours", "looping.not_the_starter")


class Click(Turn):
    """Whoever clicks sees the page change. Only a decision is told in chat, where it was asked for."""

    decided: Run | None = None

    def say(self, text: str, *, mention: bool = False) -> None:
        if run := self.decided:
            outbox.post(self.session, f"reply:{self.key}", outbox.place_of(run), text, task=run.task)


async def act(request: web.Request) -> web.Response:
    worker = worker_of(request)
    form = {name: (await field(request, name)).strip() for name in ("wait", "text", "amount")}
    try:
        with worker.db.write() as session:
            task = task_of(request, session)
            _command(worker, session, asker_of(request), task, Kind(request.match_info["action"]), form)
        return redirect(f"/console/tasks/{task.name}")
    except Reply as reply:
        status = 403 if reply.name in FORBIDDEN else 409
        with worker.db.read() as session:
            # The rollback has expired the task that the reply holds.
            task = task_of(request, session)
            facts = reply.facts | {"task": task, "who": "", "terminal": False, "in_company": False}
            notice = prompts.say(f"replies.{reply.name}", "en", **facts)
            return task_page(request, session, task, notice=notice, status=status)
    except Stop as stop:
        with worker.db.read() as session:
            return task_page(request, session, task_of(request, session), notice=str(stop), status=409)


def _command(
    worker: Worker, session: Session, asker: Asker, task: Task, kind: Kind, form: dict[str, str]
) -> None:
    text, language = masked(form["text"]), runs_of(session, task.id)[0].request.language
    if len(text) > MAX_TEXT:
        raise Reply("too_long", length=len(text), limit=MAX_TEXT)
    try:
        amount = float(form["amount"]) if form["amount"] else None
    except ValueError:
        raise Stop("console.bad_amount") from None
    asked = Request(asker=_placed(worker, asker, task), text=text, language=language, sent_at=time.time())
    click = Click(worker, session, uuid.uuid4().hex, asked)
    if kind in (Kind.APPROVE, Kind.REJECT):
        click.decided = _run_shown(session, task, form["wait"])
    if kind is Kind.REJECT and not text:
        raise Stop("console.no_reason")
    command = Understood(
        kind=kind, language=language, text=text, title="", task=task.id, argument=text, amount=amount
    )
    obey(click, command)
    if text != form["text"] and asker.via != "terminal":
        outbox.post(
            session, f"masked:{click.key}", f"dm:{asker.uid}", prompts.say("privacy.masked", language, who="")
        )


def _run_shown(session: Session, task: Task, shown: str) -> Run:
    """A decision holds only for the wait that the page showed."""
    for run in open_runs(session, task.id):
        if (wait := open_wait(session, run.id)) and wait.kind != "question":
            if str(wait.id) != shown:
                raise Reply("outdated")
            return run
    raise Stop("console.nothing_waits")


def _placed(worker: Worker, asker: Asker, task: Task) -> Asker:
    """A run reports where it was asked for: by DM, or else in the group that gives this person access."""
    if not asker.in_company:
        return asker
    alone, repo = asker.model_copy(update={"place": f"dm:{asker.uid}"}), repo_of(task, worker.config)
    if worker.rights.may_use(alone, repo) if repo else worker.rights.may_talk(alone):
        return alone
    return asker.model_copy(update={"place": f"thread:{Channel.from_target(asker.place).group}"})
