"""Waiting for a person. No workflow waits: it stores a row and ends, and the answer starts the next."""

import time

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

import prompts
from bot.config import Config
from bot.domain.kinds import WaitKind
from bot.domain.outcome import Result
from bot.domain.problems import Problem
from bot.store import outbox
from bot.store.progress import note
from bot.store.report import announce, end_run, facts_of, tell_reviewers
from bot.store.tables import Outgoing, Run, State, Wait

APPROVED = "approved"
# Octo's clock is not ours, and counts whole seconds.
CLOCK_SLACK_SECONDS = 2
# The kinds of wait that take an approver. So do those that a feature adds.
APPROVALS = (WaitKind.PLAN, WaitKind.CI_EDIT)
# Those that the requester answers.
OWN_WAITS = (WaitKind.PLAN_FIRST, WaitKind.HOLD)


class Waiting(BaseModel):
    """How a flow ends when it needs a person. `why.code` is the kind of wait."""

    why: Problem
    subject: str
    attachment: str = ""
    # False: it waits for a time or a task, which `why` tells as a stage. There is nothing to answer.
    for_person: bool = True
    # A feature's wait that the requester answers, so that no approver is asked.
    for_requester: bool = False


def begin_wait(session: Session, config: Config, run: Run, waiting: Waiting) -> None:
    if run.state != State.RUNNING:
        return
    run.state, run.leg = State.WAITING, run.leg + 1
    if not waiting.for_person:
        note(session, run, waiting.why.code, **waiting.why.facts)
        return
    hours = config.limits.wait_hours
    kind = waiting.why.code
    wait = Wait(run_id=run.id, kind=kind, subject=waiting.subject, expires_at=time.time() + hours * 3600)
    session.add(wait)
    note(session, run, "waiting")
    language, key = run.request.language, f"wait:{run.id}:{run.leg}"
    is_approval = kind in APPROVALS or (is_of_feature(wait) and not waiting.for_requester)
    shape = "approval_wanted" if is_approval else f"{kind}_wanted"
    text = prompts.say(
        f"results.{shape}", language, why=waiting.why.text(language), hours=hours, **facts_of(session, run)
    )
    has_buttons = is_approval or waiting.for_requester or kind == WaitKind.PLAN_FIRST
    announce(session, config, run, key, text, wait.id if has_buttons else None)
    if waiting.attachment:
        name = f"{run.task.name}-diff.txt"
        outbox.post(
            session, f"{key}:file", outbox.place_of(run), waiting.attachment, task=run.task, file_name=name
        )
    if is_approval:
        tell_reviewers(session, config, run, key, text, wait.id)
    # Its requester said to go on while it was still coming to a halt.
    if kind == WaitKind.HOLD and not run.held_by:
        answer_wait(session, run, wait, "superseded", "")


def is_of_feature(wait: Wait) -> bool:
    return wait.kind not in tuple(WaitKind)


def open_wait(session: Session, run_id: int) -> Wait | None:
    return session.scalar(select(Wait).where(Wait.run_id == run_id, Wait.expires_at.is_not(None)))


def is_outdated(session: Session, wait: Wait, sent_at: float | None, quoted_id: str | None) -> bool:
    """Whether a message was written before this wait began, or quotes another."""
    quoted = quoted_id and session.scalar(select(Outgoing.wait_id).where(Outgoing.message_id == quoted_id))
    too_early = sent_at is not None and sent_at + CLOCK_SLACK_SECONDS < wait.began_at
    return too_early or bool(quoted and quoted != wait.id)


def answer_wait(session: Session, run: Run, wait: Wait, answer: str, by: str) -> None:
    wait.answer, wait.answered_by, wait.answered_at, wait.expires_at = answer, by, time.time(), None
    run.state, run.sealed, run.held_by = State.QUEUED, False, None
    outbox.withdraw_buttons(session, wait.id)


def approvals_of(session: Session, task_id: int, kind: str) -> dict[str, Wait]:
    """Give a task's approved waits of one kind, by subject."""
    approved = (
        select(Wait).join(Run).where(Run.task_id == task_id, Wait.kind == kind, Wait.answer == APPROVED)
    )
    return {wait.subject: wait for wait in session.scalars(approved.order_by(Wait.id))}


def expire_waits(session: Session, config: Config) -> None:
    for wait in session.scalars(select(Wait).where(Wait.expires_at < time.time())).all():
        expired = Problem(code="wait_expired", facts={"hours": config.limits.wait_hours})
        end_run(session, config, session.get_one(Run, wait.run_id), Result.stopped(expired))
