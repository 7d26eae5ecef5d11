"""A task's buttons. They run the same operations as chat, so the rights are the same."""

import time
import uuid

from aiohttp import web
from sqlalchemy.orm import Session

import prompts
from bot.app.operations import execute, operations
from bot.config.logs import masked
from bot.domain.access import may_hear
from bot.domain.chat import Channel
from bot.domain.kinds import WaitKind
from bot.domain.problems import Stop
from bot.domain.request import Asker, Request
from bot.runtime.operation import Actor, Caller, Refusal
from bot.runtime.worker import Worker
from bot.store import outbox
from bot.store.report import repo_of
from bot.store.tables import Run, Task
from bot.store.tasks import open_runs, runs_of
from bot.store.waits import open_wait
from handlers.console.session import asker_of, worker_of
from handlers.console.sign_in import field, redirect
from handlers.console.task import task_page
from handlers.console.tasks import task_of

MAX_TEXT = 4000


async def act(request: web.Request) -> web.Response:
    worker = worker_of(request)
    form = {name: (await field(request, name)).strip() for name in ("wait", "text", "amount")}
    try:
        with worker.db.write() as session:
            task = task_of(request, session)
            _command(worker, session, asker_of(request), task, request.match_info["action"], form)
        return redirect(f"/console/tasks/{task.name}")
    except Refusal as refusal:
        notice, status = refusal.message, 403 if refusal.code == "forbidden" else 409
    except Stop as stop:
        notice, status = str(stop), 409
    with worker.db.read() as session:
        return task_page(request, session, task_of(request, session), notice=notice, status=status)


def _command(
    worker: Worker, session: Session, asker: Asker, task: Task, name: str, form: dict[str, str]
) -> None:
    text, language = masked(form["text"]), runs_of(session, task.id)[0].request.language
    if len(text) > MAX_TEXT:
        raise Stop("replies.too_long", length=len(text), limit=MAX_TEXT)
    try:
        amount = float(form["amount"]) if form["amount"] else None
    except ValueError:
        raise Stop("console.bad_amount") from None
    decided = _run_shown(session, task, form["wait"]) if name in ("approve", "reject") else None
    if name == "reject" and not text:
        raise Stop("console.no_reason")
    asker, key = _placed(worker, asker, task), uuid.uuid4().hex
    asked = Request(asker=asker, text=text, language=language, sent_at=time.time())
    actor = Actor(asker, person=True, caller=Caller.CONSOLE, request=asked)
    given = operations()[name].input_from({"task": task.id, "hint": text, "reason": text, "amount": amount})
    answer = execute(worker, session, actor, name, given)["text"]
    # Whoever clicks sees the page change. Only a decision is told in chat, where it was asked for.
    if decided and answer:
        outbox.post(session, f"reply:{key}", outbox.place_of(decided), answer, task=task)
    if text != form["text"] and asker.via != "terminal":
        outbox.post(
            session, f"masked:{key}", f"dm:{asker.uid}", prompts.say("privacy.masked", language, who="")
        )


def _run_shown(session: Session, task: Task, shown: str) -> Run:
    """A decision holds only for the wait that the page showed."""
    for run in open_runs(session, task.id):
        if (wait := open_wait(session, run.id)) and wait.kind != WaitKind.QUESTION:
            if str(wait.id) != shown:
                raise Stop("replies.outdated", task={"name": task.name})
            return run
    raise Stop("console.nothing_waits")


def _placed(worker: Worker, asker: Asker, task: Task) -> Asker:
    """A run reports where it was asked for: by DM, or else in the group that gives this person access."""
    if not asker.in_company:
        return asker
    alone, repo = asker.model_copy(update={"place": f"dm:{asker.uid}"}), repo_of(task, worker.config)
    if worker.rights.may_use(alone, repo) if repo else worker.rights.may_talk(alone):
        return alone
    group = f"thread:{Channel.from_target(asker.place).group}"
    if repo and not may_hear(worker.config, group, repo):
        return alone.model_copy(update={"came_from": group})
    return asker.model_copy(update={"place": group})
