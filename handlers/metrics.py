"""GET /metrics for Prometheus. The figures come from the database, so they cover every worker."""

import statistics
from collections.abc import Iterator, Mapping

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from bot.runtime.admission import is_paused
from bot.store.budget import spent_today
from bot.store.database import Database
from bot.store.statistics import LATEST, read_statistics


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
            found, today, paused = read_statistics(session), spent_today(session), is_paused(session)
        yield _family(GaugeMetricFamily, "runs", "Open runs", "state", found.open_runs)
        yield _family(CounterMetricFamily, "outcomes", "Ended runs", "outcome", found.outcomes)
        yield _family(CounterMetricFamily, "spend_dollars", "Known spend", "role", found.spend)
        for name, about, value in (
            ("spend_today_dollars", "Known spend of this UTC day", sum(today.values())),
            ("paused", "1 while no run starts", paused),
            ("inbox_pending", "Messages not yet answered", found.unanswered),
            ("outbox_pending", "Messages not yet sent", found.unsent),
        ):
            yield GaugeMetricFamily(f"octo_code_{name}", about, value=value)
        for name, span, seconds in (
            ("run", "from request to result", found.run_seconds),
            ("active", "of work", found.active_seconds),
            ("queue", "in the queue so far", found.queue_seconds),
            ("delivery", "from a reply being stored to being sent", found.delivery_seconds),
        ):
            about = f"Time {span}, of the latest {LATEST}"
            yield _family(GaugeMetricFamily, f"{name}_seconds", about, "quantile", _quantiles(seconds))


def _family(
    kind: type[GaugeMetricFamily | CounterMetricFamily],
    name: str,
    about: str,
    label: str,
    values: Mapping[str, float],
) -> Metric:
    family = kind(f"octo_code_{name}", about, labels=[label])
    for key, value in values.items():
        family.add_metric([str(key)], value)
    return family


def _quantiles(seconds: list[float]) -> dict[str, float]:
    if not seconds:
        return {}
    cuts = statistics.quantiles(seconds * 2, n=20, method="inclusive")
    return {"0.5": cuts[9], "0.95": cuts[18]}
