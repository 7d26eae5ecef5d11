"""Spend and merge rate, as charts."""

import math
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from aiohttp import web

from bot.domain.chat import bare_uid
from bot.store.spending import Line, spending
from bot.store.tables import Task
from handlers.console.session import asker_of, page, worker_of
from handlers.console.tasks import visible_to

PERIODS = {"7": 7, "30": 30, "90": 90}


@dataclass(frozen=True)
class Day:
    date: date
    line: Line


async def show(request: web.Request) -> web.Response:
    worker, asker = worker_of(request), asker_of(request)
    period = PERIODS.get(request.query.get("days", ""), 30)
    # As in chat, what others spent is for operators.
    whole = worker.rights.is_operator(asker)
    with worker.db.read() as session:
        own = visible_to(session, worker.rights, asker) & (Task.requester == bare_uid(asker.uid))
        report = spending(session, period) if whole else spending(session, period, own)
    today = datetime.now(UTC).date()
    dates = [today - timedelta(days=ago) for ago in reversed(range(period))]
    days = [Day(each, report.by_day.get(each.isoformat(), Line())) for each in dates]
    top = axis_top(max(day.line.usd for day in days))
    return page(request, "spend.html", report=report, days=days, top=top, whole=whole, periods=PERIODS)


def axis_top(highest: float) -> float:
    """A round number that halves well."""
    unit = 10.0 ** math.floor(math.log10(max(highest, 0.1)))
    return next(step * unit for step in (1, 2, 4, 6, 8, 10) if step * unit >= highest)
