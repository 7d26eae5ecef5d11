"""Spend and merge rate, as charts."""

import asyncio
import math
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from aiohttp import web

from bot.app.commands.views import SpendPage
from bot.store.spending import Line
from handlers.console.operations import read
from handlers.console.session import page

PERIODS = {"7": 7, "30": 30, "90": 90}


@dataclass(frozen=True)
class Day:
    date: date
    line: Line


async def show(request: web.Request) -> web.Response:
    period = PERIODS.get(request.query.get("days", ""), 30)
    # Summing a busy quarter must not hold up chat.
    spend = await asyncio.to_thread(read, request, SpendPage, "show_spend", days=period)
    today = datetime.now(UTC).date()
    dates = [today - timedelta(days=ago) for ago in reversed(range(period))]
    days = [Day(each, spend.report.by_day.get(each.isoformat(), Line())) for each in dates]
    top = axis_top(max(day.line.usd for day in days))
    return page(request, "spend.html", spend=spend, days=days, top=top, periods=PERIODS)


def axis_top(highest: float) -> float:
    """A round number that halves well."""
    unit = 10.0 ** math.floor(math.log10(max(highest, 0.1)))
    return next(step * unit for step in (1, 2, 4, 6, 8, 10) if step * unit >= highest)
