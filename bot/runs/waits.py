"""Waiting for a person. No workflow waits: it stores a row and ends, and the answer starts the next."""

import time

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

import prompts
from bot.config import Config
from bot.problems import Problem
from bot.runs.outcome import Result
from bot.runs.progress import note
from bot.runs.report import announce, end_run, tell_reviewers
from bot.runs.tables import Run, State, Wait

APPROVED = "approved"


class Waiting(BaseModel):
    """How a flow ends when it needs a person. `why.code` is the kind of wait."""

    why: Problem
    subject: str


def begin_wait(session: Session, config: Config, run: Run, waiting: Waiting) -> None:
    if run.state != State.RUNNING:
        return
    run.state, run.leg = State.WAITING, run.leg + 1
    hours = config.limits.wait_hours
    kind = waiting.why.code
    session.add(
        Wait(run_id=run.id, kind=kind, subject=waiting.subject, expires_at=time.time() + hours * 3600)
    )
    note(session, run, "waiting")
    asker, language = run.request.asker, run.request.language
    terminal = asker.via == "terminal"
    facts = {"task": run.task, "why": waiting.why.text(language), "hours": hours, "terminal": terminal}
    text = prompts.say(
        "results.approval_wanted", language, who="" if terminal else f"@{asker.name} ", **facts
    )
    announce(session, config, run, f"wait:{run.id}:{run.leg}", text)
    tell_reviewers(session, config, run, f"wait:{run.id}:{run.leg}", text)


def open_wait(session: Session, run_id: int) -> Wait | None:
    return session.scalar(select(Wait).where(Wait.run_id == run_id, Wait.expires_at.is_not(None)))


def answer_wait(run: Run, wait: Wait, answer: str, by: str) -> None:
    wait.answer, wait.answered_by, wait.expires_at = answer, by, None
    run.state = State.QUEUED


def is_approved(session: Session, task_id: int, kind: str, subject: str) -> bool:
    approvals = select(Wait).join(Run).where(Run.task_id == task_id, Wait.answer == APPROVED)
    return session.scalar(approvals.where(Wait.kind == kind, Wait.subject == subject).limit(1)) is not None


def expire_waits(session: Session, config: Config) -> None:
    for wait in session.scalars(select(Wait).where(Wait.expires_at < time.time())).all():
        expired = Problem(code="wait_expired", facts={"hours": config.limits.wait_hours})
        end_run(session, config, session.get_one(Run, wait.run_id), Result.stopped(expired))
