"""The dispatcher: starts the runs that fit, and sees to those that nobody else will finish."""

import asyncio
import shutil
import time

from sqlalchemy import inspect, select

from bot.app.workflow import carry_out
from bot.domain.outcome import Result
from bot.domain.problems import Problem
from bot.runtime import durable
from bot.runtime.admission import runs_in, start_due
from bot.runtime.feature import feature_of, features
from bot.runtime.presence import SERVER, pool_of, worker_folder
from bot.runtime.worker import Worker
from bot.store.alerts import alert
from bot.store.report import end_run
from bot.store.states import requeue_run
from bot.store.tables import KeyValue, Run, State, Table
from bot.store.waits import expire_waits
from bot.workspace.caches import tidy_caches
from bot.workspace.folders import remove_folder

SWEEP_SECONDS = 3
MAX_LEGS = 100
UPKEEP_SECONDS = 600
LOW_DISK_BYTES = 2**30


async def dispatch(worker: Worker) -> None:
    started: set[tuple[int, int]] = set()
    swept = -float(SWEEP_SECONDS)
    with worker.db.watch(_changes_queue) as changes:
        while True:
            if time.monotonic() - swept >= SWEEP_SECONDS:
                await sweep(worker)
                swept = time.monotonic()
                started.clear()
            with worker.db.write() as session:
                for feature in features():
                    feature.tick(worker, session)
                start_due(session, worker.config, worker.name, worker.presence, draining=worker.draining)
            for run in running_here(worker):
                if (run.id, run.leg) not in started and not await durable.ensure_started(carry_out, run):
                    # Its workflow broke off, as on a full disk. The records are enough to go on from.
                    requeue(worker, run)
                    await asyncio.sleep(SWEEP_SECONDS)
                started.add((run.id, run.leg))
            await changes.wait(1)


def running_here(worker: Worker) -> list[Run]:
    with worker.db.read() as session:
        return [run for run in runs_in(session, State.RUNNING) if run.worker == worker.name]


def requeue(worker: Worker, run: Run) -> None:
    """Put a running run back in the queue, or end it if it has been restarted too often."""
    with worker.db.write() as session:
        row = session.get_one(Run, run.id)
        if (row.state, row.leg) == (State.RUNNING, run.leg):
            requeue_run(row)
            if row.leg > MAX_LEGS + feature_of(row.task).count_waits(session, row):
                end_run(
                    session,
                    worker.config,
                    row,
                    Result.stopped(Problem(code="internal", facts={"kind": "workflow"})),
                )


async def sweep(worker: Worker) -> None:
    with worker.db.write() as session:
        expire_waits(session, worker.config)
        terminals = select(Run).where(Run.state == State.QUEUED, ~Run.worker.startswith(SERVER))
        unfinished = [*runs_in(session, State.RUNNING), *session.scalars(terminals)]
    data = worker.services.data
    names = {run.worker for run in unfinished} | {path.name for path in data.glob("workers/*")}
    for name in (name for name in names - {SERVER, worker.name} if not worker.presence.is_alive(name)):
        for run in (run for run in unfinished if run.worker == name):
            if pool_of(name) == SERVER:
                requeue(worker, run)
            else:
                with worker.db.write() as session:
                    closed = Result.stopped(Problem(code="terminal_closed"))
                    end_run(session, worker.config, session.get_one(Run, run.id), closed)
        await remove_folder(worker_folder(data, name))
    for folder in data.glob("runs/[0-9]*-*"):
        with worker.db.read() as session:
            owner = session.get(Run, int(folder.name.partition("-")[0]))
        if owner and (owner.state == State.ENDED or folder != worker.run_folder(owner)):
            await remove_folder(folder)


async def run_upkeep(worker: Worker) -> None:
    while True:
        if (free := shutil.disk_usage(worker.services.data).free) < LOW_DISK_BYTES:
            with worker.db.write() as session:
                alert(
                    session,
                    worker.rights.operators,
                    Problem(code="disk_low", facts={"free": f"{free // 2**20} MB"}),
                )
        await asyncio.sleep(UPKEEP_SECONDS)
        await durable.forget_finished()
        await tidy_caches(worker.services.data)


def _changes_queue(row: Table) -> bool:
    if isinstance(row, Run):
        return row.id is None or inspect(row).attrs.state.history.has_changes()
    return isinstance(row, KeyValue) and row.name == "paused"
