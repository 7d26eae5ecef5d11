"""The operations and chat's words in this process, on a real database. Only `settle` carries out runs."""

import contextlib
import time
import uuid

import pytest
from sqlalchemy import select

from bot.agents.login import find_login
from bot.change.ending import finish
from bot.config import Config
from bot.config.secrets import Secrets
from bot.domain.outcome import Result
from bot.domain.problems import Stop
from bot.domain.request import Asker, Request
from bot.features.loops.operations import execute
from bot.features.loops.running.scheduling import start_scheduled, wake_due_loops
from bot.features.loops.steps.execution import advance, check_loop
from bot.runtime.active import ActiveRun
from bot.runtime.admission import runs_in, start_due
from bot.runtime.operation import Actor, Refusal
from bot.runtime.services import Startup, open_services
from bot.runtime.worker import open_worker
from bot.store.tables import Outgoing, State, Task
from handlers.chat.router import respond
from handlers.chat.turn import Turn


def asker(name, via="queue"):
    return Asker(uid=f"u_{name}", name=name, place=f"dm:u_{name}", via=via)


class Desk:
    def __init__(self, worker):
        self.worker = worker

    def do(self, operation, by="bob", **payload):
        with self.worker.db.write() as session:
            return execute(self.worker, session, Actor(asker(by), person=True), operation, payload)

    def refused(self, operation, **payload):
        with pytest.raises(Refusal) as caught:
            self.do(operation, **payload)
        return caught.value

    def say(self, text, by="bob", via="queue", ago=0, quoting=None):
        key = uuid.uuid4().hex
        with self.worker.db.write() as session:
            request = Request(asker=asker(by, via), text=text, sent_at=time.time() - ago)
            respond(Turn(self.worker, session, key, request, quoting))
            said = select(Outgoing.text).where(Outgoing.key.startswith(f"reply:{key}")).order_by(Outgoing.id)
            return "\n".join(session.scalars(said))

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

    def rows(self, table):
        with self.worker.db.read() as session:
            return session.scalars(select(table)).all()


@contextlib.asynccontextmanager
async def open_desk(folder):
    config = Config(
        access={"operators": ["u_ann"], "users": ["u_bob", "u_cat"]},
        repos={"shop": {"url": "https://git.invalid/shop.git"}},
    )
    login = find_login({"HOME": str(folder), "ANTHROPIC_API_KEY": "no-call-is-made"})
    startup = Startup(config, folder, secrets=Secrets.model_construct(), login=login)
    async with open_services(startup) as services, open_worker(services, "serve") as worker:
        yield Desk(worker)
