"""Where the money went, and how much of the work was merged."""

import time
from datetime import UTC, datetime, timedelta

from pydantic import BaseModel
from sqlalchemy import and_, func, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from bot.store.tables import CallRecord, Pull, Run, Task

# In place of a repo, for the dispatcher's reading of messages that started no run.
CHAT = "(chat)"


class Line(BaseModel):
    usd: float = 0
    pulls: int = 0
    merged: int = 0

    def __add__(self, other: "Line") -> "Line":
        return Line(
            usd=self.usd + other.usd, pulls=self.pulls + other.pulls, merged=self.merged + other.merged
        )


class Spending(BaseModel):
    days: int
    total: Line
    unpriced_calls: int
    by_person: dict[str, Line]
    by_repo: dict[str, Line]
    by_day: dict[str, Line]


def spending(session: Session, days: int, uid: str | None = None) -> Spending:
    """Sum up the spend and pull requests of the last `days` UTC days, everyone's or one person's.

    As in the budgets, spend counts for whoever started the run. A pull request counts for whoever asked for
    its task, and for the day on which they did.
    """
    first = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=days - 1)
    recent = and_(CallRecord.day >= first.date().isoformat(), *([CallRecord.requester == uid] if uid else []))

    def by(column: InstrumentedAttribute[str]) -> dict[str, Line]:
        sums = (
            select(column, func.sum(CallRecord.usd))
            .select_from(CallRecord)
            .outerjoin(Run)
            .outerjoin(Task)
            .where(recent)
        )
        return {
            key or CHAT: Line(usd=round(usd, 6))
            for key, usd in session.execute(sums.group_by(column).order_by(column))
        }

    people, by_repo, by_day = by(CallRecord.requester), by(Task.repo), by(CallRecord.day)
    total = Line(usd=round(sum(line.usd for line in by_day.values()), 6))
    pulls = select(Pull.state, Task.requester, Task.repo, Task.created_at).join(Task)
    pulls = pulls.where(Task.requester == uid) if uid else pulls
    for state, person, repo, at in session.execute(pulls.where(Task.created_at >= first.timestamp())):
        day = time.strftime("%Y-%m-%d", time.gmtime(at))
        for line in (
            total,
            *(
                lines.setdefault(key, Line())
                for lines, key in ((people, person), (by_repo, repo), (by_day, day))
            ),
        ):
            line.pulls, line.merged = line.pulls + 1, line.merged + (state == "merged")
    unpriced = session.scalar(
        select(func.count())
        .select_from(CallRecord)
        .outerjoin(Run)
        .outerjoin(Task)
        .where(recent, ~CallRecord.priced)
    )
    return Spending(
        days=days, total=total, unpriced_calls=unpriced or 0, by_person=people, by_repo=by_repo, by_day=by_day
    )
