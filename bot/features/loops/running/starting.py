"""Opening a loop's task, and the tasks that a loop or an agent asks for."""

import time
from typing import Any

from sqlalchemy.orm import Session

from bot.config import Repo
from bot.domain.access import may_mention
from bot.domain.kinds import NO_REPO, Cause
from bot.domain.problems import Stop
from bot.domain.request import Asker, Language, Request
from bot.features.loops.graph import Definition
from bot.features.loops.running.records import fallback_targets
from bot.features.loops.running.tables import LoopRun
from bot.forges import sanitize
from bot.runtime.presence import SERVER
from bot.runtime.worker import Worker
from bot.store.tables import Run
from bot.store.tasks import instruct, open_run, open_task
from bot.understanding import understand

MAX_REQUEST = 400_000


def choose_worker(worker: Worker) -> str:
    """Choose the server if there is one, because a loop may outlast the terminal that starts it."""
    return SERVER if not worker.is_server and worker.presence.is_alive(SERVER) else worker.name


def start_loop(
    worker: Worker,
    session: Session,
    starter: Asker,
    language: Language,
    *,
    slug: str,
    version: int | None,
    definition: Definition,
    inputs: dict[str, Any],
    request_key: str | None,
) -> Run:
    request = Request(asker=starter, text="", language=language, sent_at=time.time())
    title = f"{slug} v{version}" if version else f"{slug} (draft)"
    task = open_task(session, request, kind="loop", repo=NO_REPO, title=title, change_type="", own_repo=None)
    if version is None and starter.in_shared_place:
        task.thread = f"dm:{starter.uid}"
    session.add(
        loop_run := LoopRun(
            task_id=task.id,
            slug=slug,
            version=version,
            definition=definition,
            inputs=inputs,
            starter=starter,
            request_key=request_key,
        )
    )
    cap = worker.config.budget.per_request
    run = open_run(session, task, request, cause=Cause.REQUEST, cap=cap, worker=choose_worker(worker))
    run.targets = fallback_targets(worker.rights, loop_run)
    return run


def usable_repo(worker: Worker, asker: Asker, name: str) -> Repo:
    """Find a repo that this person may use.

    A repo that is hidden from this person is refused like one that doesn't exist.
    """
    if not (repo := worker.rights.repos_for(asker).get(name)):
        raise Stop("looping.no_repo", repo=name[:100])
    if not may_mention(worker.config, asker, repo):
        raise Stop("looping.repo_not_here")
    return repo


def start_task(
    worker: Worker, session: Session, request: Request, *, kind: str, repo: str, cap: float
) -> Run:
    """The text goes to the task as it is. It is never read as a command, so it can't approve anything."""
    usable_repo(worker, request.asker, repo)
    if not request.text.strip() or len(request.text) > MAX_REQUEST:
        raise Stop("looping.bad_request", limit=MAX_REQUEST)
    read = understand(request.text[:2000], [])
    title = sanitize(read.title) or repo
    task = open_task(
        session, request, kind=kind, repo=repo, title=title, change_type=read.change_type, own_repo=None
    )
    run = open_run(session, task, request, cause=Cause.REQUEST, cap=cap, worker=choose_worker(worker))
    instruct(session, run, "request", request)
    return run
