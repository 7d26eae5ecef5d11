"""GET /metrics for Prometheus. The figures come from the database, so they cover every worker."""

import statistics
import time
from collections.abc import Iterable, Iterator

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from bot.domain.outcome import Outcome
from bot.runtime.admission import is_paused
from bot.store.budget import spent_today
from bot.store.database import Database
from bot.store.tables import CallRecord, Incoming, Outgoing, Run
from bot.store.tasks import OPEN

LATEST = 200


class Metrics(Collector):
    def __init__(self, db: Database) -> None:
        self.db, self.registry = db, CollectorRegistry()
        self.registry.register(self)

    async def handle(self, _: web.Request) -> web.Response:
        return web.Response(
            body=generate_latest(self.registry), headers={"Content-Type": CONTENT_TYPE_LATEST}
        )

    def collect(self) -> Iterator[Metric]:
        with self.db.read() as session:
            states = dict(session.execute(select(Run.state, func.count()).group_by(Run.state)).all())
            outcomes = dict(session.execute(select(Run.outcome, func.count()).group_by(Run.outcome)).all())
            spend = session.execute(
                select(CallRecord.role, func.sum(CallRecord.usd)).group_by(CallRecord.role)
            ).all()
            yield _family(
                GaugeMetricFamily,
                "runs",
                "Open runs",
                "state",
                ((each, states.get(each, 0)) for each in OPEN),
            )
            yield _family(
                CounterMetricFamily,
                "outcomes",
                "Ended runs",
                "outcome",
                ((each, outcomes.get(each, 0)) for each in Outcome),
            )
            yield _family(CounterMetricFamily, "spend_dollars", "Known spend", "role", spend)
            gauges = {
                "spend_today_dollars": ("Known spend of this UTC day", sum(spent_today(session).values())),
                "paused": ("1 while no run starts", is_paused(session)),
                "inbox_pending": (
                    "Messages not yet answered",
                    session.scalar(select(func.count()).where(~Incoming.handled)),
                ),
                "outbox_pending": (
                    "Messages not yet sent",
                    session.scalar(select(func.count()).where(Outgoing.due_at.is_not(None))),
                ),
            }
            for name, (about, value) in gauges.items():
                yield GaugeMetricFamily(f"octo_code_{name}", about, value=value or 0)
            runs = session.scalars(select(Run).order_by(Run.id.desc()).limit(LATEST)).all()
            sent = select(Outgoing.sent_at - Outgoing.created_at).where(Outgoing.key.not_like("progress:%"))
            delays = session.scalars(sent.order_by(Outgoing.id.desc()).limit(LATEST)).all()
        for name, about, seconds in (
            (
                "run",
                "from request to result",
                [run.ended_at - run.created_at for run in runs if run.ended_at],
            ),
            ("active", "of work", [run.active_seconds for run in runs if run.ended_at]),
            (
                "queue",
                "in the queue so far",
                [time.time() - run.created_at for run in runs if run.state == "queued"],
            ),
            (
                "delivery",
                "from a reply being stored to being sent",
                [each for each in delays if each is not None],
            ),
        ):
            yield _family(
                GaugeMetricFamily,
                f"{name}_seconds",
                f"Time {about}, of the latest {LATEST}",
                "quantile",
                _quantiles(seconds),
            )


def _family(
    kind: type[GaugeMetricFamily | CounterMetricFamily],
    name: str,
    about: str,
    label: str,
    values: Iterable[tuple[str, float]],
) -> Metric:
    family = kind(f"octo_code_{name}", about, labels=[label])
    for key, value in values:
        family.add_metric([str(key)], value)
    return family


def _quantiles(seconds: list[float]) -> list[tuple[str, float]]:
    if not seconds:
        return []
    cuts = statistics.quantiles(seconds * 2, n=20, method="inclusive")
    return [("0.5", cuts[9]), ("0.95", cuts[18])]
