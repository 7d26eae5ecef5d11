"""For a terminal, which ends with its command: which run it must carry out, and for how long."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.features.loops.running.tables import Step, StepState
from bot.runtime.operation import Receipt
from bot.runtime.worker import Worker
from bot.store.tables import Run, State
from bot.store.tasks import runs_of
from bot.store.waits import open_wait


def run_queued_here(worker: Worker, session: Session, receipt: Receipt) -> Run | None:
    """The run that an operation has left in this worker's queue."""
    if not (name := receipt.get("run")):
        return None
    run = runs_of(session, int(name[1:]))[-1]
    return run if (run.state, run.worker) == (State.QUEUED, worker.name) else None


def goes_on(session: Session, run: Run) -> bool:
    """Whether a loop that waits will move on by itself, or a cancelled one's task has yet to stop."""
    step = session.scalar(select(Step).where(Step.run_id == run.id, Step.state == StepState.WAITING))
    child = session.get(Run, step.child_id) if step and step.child_id else None
    if child and child.state in (State.QUEUED, State.RUNNING):
        return True
    return step is not None and run.state == State.WAITING and not open_wait(session, (child or run).id)
