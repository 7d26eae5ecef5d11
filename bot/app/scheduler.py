"""What each worker keeps doing: admitting the runs that fit, and seeing to those that nobody will finish."""

import asyncio
import shutil
import time

from sqlalchemy import inspect, select

from bot.app.erasing import expire_old_tasks
from bot.app.workflow import carry_out
from bot.domain.outcome import Result
from bot.domain.problems import Problem
from bot.runtime import workflows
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
DISK_SECONDS = 600
LOW_DISK_BYTES = 2**30
# Jobs that one worker runs for all, with their cron expressions.
SCHEDULES: dict[workflows.Job, str] = {
    workflows.forget_finished: "*/10 * * * *",
    expire_old_tasks: "0 * * * *",
    **{job: cron for feature in features() for job, cron in feature.schedules.items()},
}

workflows.workflow(carry_out)


async def schedule_runs(worker: Worker) -> None:
    swept, stalled = -float(SWEEP_SECONDS), set[str]()
    with worker.db.watch(_changes_queue) as changes:
        while True:
            if time.monotonic() - swept >= SWEEP_SECONDS:
                await sweep(worker)
                stalled = await _recover(worker, stalled)
                swept = time.monotonic()
            with worker.db.write() as session:
                for feature in features():
                    feature.tick(worker, session)
                start_due(session, worker)
            for run in [] if worker.is_server else running_here(worker):
                await workflows.start_here(run)
            await changes.wait(1)


def running_here(worker: Worker) -> list[Run]:
    with worker.db.read() as session:
        return [run for run in runs_in(session, State.RUNNING) if run.worker == worker.name]


async def _recover(worker: Worker, stalled_before: set[str]) -> set[str]:
    """Recover dead workers' runs, and find those with no workflow to go on with, as after an upgrade.

    A workflow may be just starting, so a run starts again only when it is found so twice in a row.
    """
    with worker.db.read() as session:
        running = [run for run in runs_in(session, State.RUNNING) if pool_of(run.worker) == worker.pool]
    going_on = await workflows.recover(worker.presence.is_alive)
    stalled = {
        name: run
        for run in running
        if (name := workflows.workflow_id(run)) not in going_on
        and (run.worker in (SERVER, worker.name) or not worker.presence.is_alive(run.worker))
    }
    for name in stalled.keys() & stalled_before:
        _restart(worker, stalled[name])
    return set(stalled)


def _restart(worker: Worker, run: Run) -> None:
    """Put a running run back in the queue, or end it if it has been restarted too often."""
    with worker.db.write() as session:
        row = session.get_one(Run, run.id)
        if (row.state, row.leg) == (State.RUNNING, run.leg):
            requeue_run(row)
            if row.leg > MAX_LEGS + feature_of(row.task).count_waits(session, row):
                broken = Problem(code="internal", facts={"kind": "workflow"})
                end_run(session, worker.config, row, Result.stopped(broken))


async def sweep(worker: Worker) -> None:
    """End expired waits and the runs of closed terminals, and remove the folders that nothing needs."""
    data = worker.services.data
    with worker.db.write() as session:
        expire_waits(session, worker.config)
        unfinished = Run.state.in_((State.QUEUED, State.RUNNING))
        for run in session.scalars(select(Run).where(unfinished, ~Run.worker.startswith(SERVER))).all():
            if run.worker != worker.name and not worker.presence.is_alive(run.worker):
                end_run(session, worker.config, run, Result.stopped(Problem(code="terminal_closed")))
    for name in {path.name for path in data.glob("workers/*")} - {SERVER, worker.name}:
        if not worker.presence.is_alive(name):
            await remove_folder(worker_folder(data, name))
    for folder in data.glob("runs/[0-9]*-*"):
        with worker.db.read() as session:
            owner = session.get(Run, int(folder.name.partition("-")[0]))
        if owner and (owner.state == State.ENDED or folder != worker.run_folder(owner)):
            await remove_folder(folder)


async def watch_disk(worker: Worker) -> None:
    """Warn of a full disk and tidy the caches. Every machine needs this, so it is no schedule."""
    while True:
        if (free := shutil.disk_usage(worker.services.data).free) < LOW_DISK_BYTES:
            low = Problem(code="disk_low", facts={"free": f"{free // 2**20} MB"})
            with worker.db.write() as session:
                alert(session, worker.rights.operators, low)
        await asyncio.sleep(DISK_SECONDS)
        await tidy_caches(worker.services.data)


def _changes_queue(row: Table) -> bool:
    if isinstance(row, Run):
        return row.id is None or inspect(row).attrs.state.history.has_changes()
    return isinstance(row, KeyValue) and row.name == "paused"
