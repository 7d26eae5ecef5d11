"""Counts and durations over all workers, for monitoring."""

import time
from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from bot.domain.outcome import Outcome
from bot.store.tables import CallRecord, Incoming, Outgoing, Run, State
from bot.store.tasks import OPEN

LATEST = 200


@dataclass(frozen=True)
class Statistics:
    open_runs: dict[str, int]  # by state
    outcomes: dict[str, int]
    spend: dict[str, float]  # by role
    unanswered: int
    unsent: int
    # Each of the latest runs or messages.
    run_seconds: list[float]
    active_seconds: list[float]
    queue_seconds: list[float]
    delivery_seconds: list[float]


def read_statistics(session: Session) -> Statistics:
    states = dict(session.execute(select(Run.state, func.count()).group_by(Run.state)).all())
    outcomes = dict(session.execute(select(Run.outcome, func.count()).group_by(Run.outcome)).all())
    spend = select(CallRecord.role, func.sum(CallRecord.usd)).group_by(CallRecord.role)
    runs = session.scalars(select(Run).order_by(Run.id.desc()).limit(LATEST)).all()
    sent = select(Outgoing.sent_at - Outgoing.created_at).where(Outgoing.key.not_like("progress:%"))
    delays = session.scalars(sent.order_by(Outgoing.id.desc()).limit(LATEST))
    return Statistics(
        open_runs={state: states.get(state, 0) for state in OPEN},
        outcomes={outcome: outcomes.get(outcome, 0) for outcome in Outcome},
        spend=dict(session.execute(spend).all()),
        unanswered=session.scalar(select(func.count()).where(~Incoming.handled)) or 0,
        unsent=session.scalar(select(func.count()).where(Outgoing.due_at.is_not(None))) or 0,
        run_seconds=[run.ended_at - run.created_at for run in runs if run.ended_at],
        active_seconds=[run.active_seconds for run in runs if run.ended_at],
        queue_seconds=[time.time() - run.created_at for run in runs if run.state == State.QUEUED],
        delivery_seconds=[each for each in delays if each is not None],
    )
