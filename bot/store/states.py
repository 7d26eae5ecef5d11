"""The changes of a run's state that tell nobody. Those that do are in `waits` and `report`."""

from bot.store.tables import Run, State


def start_run(run: Run, pool: str, allowance: float) -> None:
    """Admit a queued run, with the dollars that it may spend. A worker of the pool then claims it."""
    run.state, run.worker, run.allowance, run.place, run.fence = State.RUNNING, pool, allowance, None, 0


def claim_run(run: Run, worker: str, fence: int) -> None:
    """Give a run to a worker. The new token stops the writes of whoever had it: see `Superseded`."""
    run.worker, run.fence = worker, fence


def wake_run(run: Run, worker: str) -> None:
    """Queue a run whose wait for a time or another task is over."""
    run.state, run.worker = State.QUEUED, worker


def requeue_run(run: Run) -> None:
    """Take a run from its worker and queue it. The new leg stops that worker's writes: see `Superseded`."""
    run.state, run.leg = State.QUEUED, run.leg + 1
