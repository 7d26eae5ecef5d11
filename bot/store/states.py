"""The changes of a run's state that tell nobody. Those that do are in `waits` and `report`."""

from bot.store.tables import Run, State


def start_run(run: Run, worker: str, allowance: float) -> None:
    """Give a queued run to a worker, with the dollars that it may spend."""
    run.state, run.worker, run.allowance, run.place = State.RUNNING, worker, allowance, None


def wake_run(run: Run, worker: str) -> None:
    """Queue a run whose wait for a time or another task is over."""
    run.state, run.worker = State.QUEUED, worker


def requeue_run(run: Run) -> None:
    """Take a run from its worker and queue it. The new leg stops that worker's writes: see `Superseded`."""
    run.state, run.leg = State.QUEUED, run.leg + 1
