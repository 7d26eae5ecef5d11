"""The dispatcher: starts the runs that fit, and tidies up after those that nobody will finish."""

import time

from sqlalchemy import inspect

from bot.flows import durable
from bot.flows.run import carry_out
from bot.problems import Problem
from bot.runs.outcome import Result
from bot.runs.queue import runs_in, start_due
from bot.runs.report import end_run
from bot.runs.tables import Run, State, Table
from bot.runs.waits import expire_waits
from bot.worker import SERVER, Worker, worker_folder
from bot.workspace.folders import remove_folder

SWEEP_SECONDS = 5


async def dispatch(worker: Worker) -> None:
    started: set[tuple[int, int]] = set()
    swept = -float(SWEEP_SECONDS)
    with worker.db.watch(_changes_state) as changes:
        while True:
            if time.monotonic() - swept >= SWEEP_SECONDS:
                await sweep(worker)
                swept = time.monotonic()
                started.clear()
            with worker.db.write() as session:
                start_due(session, worker.config, worker.name, worker.is_alive)
                running = [run for run in runs_in(session, State.RUNNING) if run.worker == worker.name]
            for run in running:
                if (run.id, run.leg) not in started and not await durable.ensure_started(carry_out, run):
                    _abandon(worker, run.id, Problem(code="internal", facts={"kind": "workflow"}))
                started.add((run.id, run.leg))
            await changes.wait(1)


async def sweep(worker: Worker) -> None:
    with worker.db.write() as session:
        expire_waits(session, worker.config)
        unfinished = runs_in(session, State.QUEUED, State.RUNNING)
    data = worker.services.data
    terminals = {run.worker for run in unfinished} | {path.name for path in (data / "workers").iterdir()}
    for name in terminals - {SERVER, worker.name}:
        if not worker.is_alive(name):
            for run in (run for run in unfinished if run.worker == name):
                _abandon(worker, run.id, Problem(code="terminal_closed"))
            await remove_folder(worker_folder(data, name))
    for folder in data.glob("runs/*"):
        with worker.db.read() as session:
            owner = session.get(Run, int(folder.name)) if folder.name.isdigit() else None
        if owner and owner.state == State.ENDED:
            await remove_folder(folder)


def _changes_state(row: Table) -> bool:
    return isinstance(row, Run) and (row.id is None or inspect(row).attrs.state.history.has_changes())


def _abandon(worker: Worker, run_id: int, problem: Problem) -> None:
    with worker.db.write() as session:
        end_run(session, worker.config, session.get_one(Run, run_id), Result.stopped(problem))
