"""The operations on loops in this process, on a real database. Only `settle` carries out runs."""

import time

import pytest

from bot.change.ending import finish
from bot.domain.outcome import Result
from bot.domain.problems import Stop
from bot.features.loops.operations import execute
from bot.features.loops.running.scheduling import start_scheduled, wake_due_loops
from bot.features.loops.steps.execution import advance, check_loop
from bot.runtime.active import ActiveRun
from bot.runtime.admission import runs_in, start_due
from bot.runtime.operation import Actor, Refusal
from bot.store.tables import State, Task
from tests import desk
from tests.desk import asker


class Desk(desk.Desk):
    def do(self, operation, by="bob", **payload):
        with self.worker.db.write() as session:
            return execute(self.worker, session, Actor(asker(by), person=True), operation, payload)

    def refused(self, operation, **payload):
        with pytest.raises(Refusal) as caught:
            self.do(operation, **payload)
        return caught.value

    async def settle(self, name):
        """Carry out the loops that are due, and give this run's status."""
        worker = self.worker
        with worker.db.write() as session:
            wake_due_loops(worker, session)
            start_due(session, worker)
            due = [run for run in runs_in(session, State.RUNNING) if run.task.kind == "loop"]
        for row in due:
            run = ActiveRun(worker, row.id, row.leg)
            try:
                await check_loop(run)
                while not (end := await advance(run)):
                    pass
            except Stop as stop:
                end = Result.stopped(stop.problem)
            await finish(run, end)
        return self.do("status", by="ann", run=name)

    def tick(self, hours):
        with self.worker.db.write() as session:
            start_scheduled(self.worker, session, time.time() + hours * 3600)
        return len(self.rows(Task))


def open_desk(folder):
    return desk.open_desk(folder, Desk)
