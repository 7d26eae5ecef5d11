"""Spend, and what is left of the budgets. A day is a UTC day."""

from collections import defaultdict
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from bot.config.model import Budget
from bot.domain.problems import Stop
from bot.store.tables import CallRecord, Run, State

# Less than this buys no model call.
CENT = 0.01


def today() -> str:
    return datetime.now(UTC).date().isoformat()


def spent_today(session: Session) -> defaultdict[str, float]:
    """Sum today's spend by requester."""
    sums = (
        select(CallRecord.requester, func.sum(CallRecord.usd))
        .where(CallRecord.day == today())
        .group_by(CallRecord.requester)
    )
    return defaultdict(float, session.execute(sums).all())


def run_cost(session: Session, run_id: int) -> float:
    """Sum a run's known spend, which is what counts against the budgets."""
    return _sum(session, CallRecord.run_id == run_id)


def shown_run_cost(session: Session, run_id: int) -> float | None:
    return _whole(session, CallRecord.run_id == run_id)


def task_cost(session: Session, task_id: int) -> float | None:
    return _whole(session, CallRecord.run_id.in_(select(Run.id).where(Run.task_id == task_id)))


def cost_by_role(session: Session, task_id: int) -> dict[str, float | None]:
    unpriced = func.count().filter(~CallRecord.priced)
    sums = select(CallRecord.role, func.sum(CallRecord.usd), unpriced).join(Run).where(Run.task_id == task_id)
    rows = session.execute(sums.group_by(CallRecord.role).order_by(func.min(CallRecord.id)))
    return {role: None if unknown else usd for role, usd, unknown in rows}


def open_costs(session: Session) -> defaultdict[int, float]:
    """The known spend of each run that is queued or running."""
    sums = (
        select(Run.id, func.sum(CallRecord.usd))
        .join_from(CallRecord, Run)
        .where(Run.state.in_([State.QUEUED, State.RUNNING]))
    )
    return defaultdict(float, session.execute(sums.group_by(Run.id)).all())


def left_today(session: Session, budget: Budget, requester: str) -> float:
    """The most that `requester` can still spend today. Stops if that is nothing."""
    spent = spent_today(session)
    overall, own = budget.daily - sum(spent.values()), budget.per_user_daily - spent[requester]
    if overall < min(CENT, budget.daily):
        raise Stop("daily_budget_gone", limit=budget.daily)
    if own < min(CENT, budget.per_user_daily):
        raise Stop("user_budget_gone", limit=budget.per_user_daily)
    return min(overall, own)


def _whole(session: Session, where: ColumnElement[bool]) -> float | None:
    """Sum the calls' cost, or give None if a part of it is unknown."""
    return (
        None
        if session.scalar(select(CallRecord.id).where(where, ~CallRecord.priced))
        else _sum(session, where)
    )


def _sum(session: Session, where: ColumnElement[bool]) -> float:
    return session.scalar(select(func.sum(CallRecord.usd)).where(where)) or 0.0
