"""An approver's "merge when green". It holds for one commit, and ends when anything speaks against it."""

import time

import structlog
from sqlalchemy import select
from sqlalchemy.orm import Session

import prompts
from bot.change.pulls import is_same
from bot.domain.kinds import Cause
from bot.domain.problems import Stop
from bot.domain.request import Request
from bot.forges import Ci, ForgeError, PullRequest
from bot.runtime.worker import Worker
from bot.store import outbox
from bot.store.report import repo_of
from bot.store.tables import Pull, Run, State, Task
from bot.store.tasks import open_run, open_runs, pull_of

log = structlog.get_logger()

# After a push, a forge lists no check for a while.
FIRST_CHECK_SECONDS = 600


def withdraw_merge(session: Session, task: Task, why: str = "held") -> bool:
    """Withdraw the task's "merge when green", and tell the approver who asked. False if there is none."""
    pull = pull_of(session, task)
    return pull is not None and _withdraw(session, pull, why)


def is_green(ci: Ci, pull: PullRequest) -> bool:
    """Whether CI is green. Where the login can't read every check, the forge must vouch for the rest."""
    return ci.state == "green" or (ci.state == "unknown" and bool(ci.passed) and pull.checks_pass)


async def merge_what_is_green(worker: Worker) -> None:
    """Look at each PR that waits for its CI, and open its merge run or withdraw it."""
    with worker.db.read() as session:
        pulls = session.scalars(select(Pull).where(Pull.merge_request.is_not(None))).all()
    for pull in pulls:
        try:
            await _look_at(worker, pull)
        except (ForgeError, Stop) as error:
            log.warning("forge failed", repo=pull.task.repo, problem=str(error))


async def _look_at(worker: Worker, pull: Pull) -> None:
    asked, repo, why = pull.merge_request, repo_of(pull.task, worker.config), None
    assert asked
    now = ci = None
    if time.time() - asked.sent_at > worker.config.limits.wait_hours * 3600:
        why = "expired"
    elif not pull.merge_run:
        forge = worker.services.forge(repo) if repo and pull.state != "erased" else None
        now = await forge.pull_request(pull.number) if forge else None
        ci = await forge.ci(asked.text) if forge and now else None
        why = _obstacle(asked, now, ci) if now and ci and is_same(pull, now) else "closed"
    with worker.db.write() as session:
        fresh = session.get_one(Pull, pull.id)
        if fresh.merge_request != asked:
            return
        if _is_over(session, fresh) or (now and now.state == "merged"):
            fresh.merge_request = None
        elif why:
            _withdraw(session, fresh, why)
        elif now and ci and is_green(ci, now) and not open_runs(session, fresh.task_id):
            cap = worker.config.budget.per_request
            run = open_run(session, fresh.task, asked, cause=Cause.MERGE, cap=cap, worker=worker.name)
            run.pull_id, fresh.merge_run = fresh.id, run.id


def _obstacle(asked: Request, now: PullRequest, ci: Ci) -> str | None:
    if now.state != "open":
        return "closed"
    if now.head != asked.text:
        return "commit"
    if now.draft:
        return "draft"
    if ci.state in ("red", "stopped"):
        return ci.state
    is_silent = ci.state in ("none", "unknown") and not ci.passed
    return "silent" if is_silent and time.time() - asked.sent_at > FIRST_CHECK_SECONDS else None


def _is_over(session: Session, pull: Pull) -> bool:
    run = session.get(Run, pull.merge_run) if pull.merge_run else None
    return pull.state == "merged" or (run is not None and run.state == State.ENDED)


def _withdraw(session: Session, pull: Pull, why: str) -> bool:
    if not (asked := pull.merge_request) or _is_over(session, pull):
        return False
    pull.merge_request, task, asker = None, pull.task, asked.asker
    facts = {"task": task.name, "why": why, "commit": asked.text, "who": asker.address}
    text = prompts.say("pulls.merge_withdrawn", asked.language, **facts)
    key = f"merge-withdrawn:{pull.id}:{asked.sent_at}"
    if asker.via == "terminal":
        outbox.post(session, key, task.thread, text, task=task)
    else:
        outbox.post(session, key, asker.place, text, task=task, mention=asker)
    return True
