"""Intake and delivery in this process, on an Octo as it is installed. No run is carried out."""

import asyncio
import contextlib

import httpx
from pydantic import SecretStr
from sqlalchemy import select

from bot.agents.login import Login
from bot.config import Config, Secrets
from bot.domain.outcome import Outcome, Result
from bot.domain.problems import Problem
from bot.runtime.delivery import Courier
from bot.runtime.services import Services, Startup
from bot.runtime.worker import open_worker
from bot.store.inbox import store_events
from bot.store.report import end_run
from bot.store.tables import Outgoing, State, Table
from bot.store.tasks import runs_of
from bot.store.waits import Waiting, begin_wait
from handlers.chat.intake import Intake
from tests.servers.octo import OctoServer

REPOS = {
    "shop": {"url": "https://git.invalid/shop.git", "reviewers": [{"octo": "u_bob"}]},
    "vault": {"url": "https://git.invalid/vault.git", "access": {"users": ["u_joe"]}},
}


class Stock:
    def __init__(self, octo, worker):
        self.octo, self.worker, self.db, self.client = octo, worker, worker.db, worker.services.octo
        self.intake = Intake(worker, self.client, worker.me)
        self.courier = Courier(worker, self.client, worker.me, lambda: True)

    async def say(self, text, uid="u_eve", *, dm=False, channel=None):
        """Gives what the bot sent in answer."""
        event = self.octo.say(uid, text, channel=None if dm else channel or self.octo.group)
        with self.db.write() as session:
            store_events(session, [event], "queue")
        return await self.work()

    async def work(self):
        """Answer the inbox and empty the outbox, with no pause between tries. Gives what was sent."""
        before = len(self.octo.sent)
        await self.intake._drain()
        while self.intake._under_way or self.intake._waiting:
            await asyncio.gather(*self.intake._under_way.values(), return_exceptions=True)
            await self.intake._drain()
        for _ in range(100):
            if not (message := self.courier._next()):
                with self.db.write() as session:
                    if not (later := session.scalar(select(Outgoing).where(Outgoing.due_at.is_not(None)))):
                        return self.octo.sent[before:]
                    later.due_at = 0
            elif self.courier._claim(message):
                await self.courier._attempt(message)
        raise AssertionError("The outbox never emptied")

    async def end(self, task=1, **more):
        result = Result(
            outcome=Outcome.SUCCEEDED, problem=Problem(code="internal", facts={"kind": "RESULT"}), **more
        )
        with self.db.write() as session:
            end_run(session, self.worker.config, runs_of(session, task)[-1], result)
        return await self.work()

    async def wait_for_approval(self, task=1, attachment=""):
        why = Problem(
            code="looping.review", facts={"message": "Go on?", "node": "check", "title": "Ship", "cut": False}
        )
        with self.db.write() as session:
            run = runs_of(session, task)[-1]
            run.state = State.RUNNING
            begin_wait(session, self.worker.config, run, Waiting(why=why, subject="1", attachment=attachment))
        return await self.work()

    def stored(self):
        """Every row of the database, as one text."""
        with self.db.read() as session:
            return repr([session.execute(select(table)).all() for table in Table.metadata.sorted_tables])


@contextlib.asynccontextmanager
async def open_stock(folder, model=None, *, threads=False, **settings):
    async with (
        (OctoServer() if threads else OctoServer(mode="old", threads=False)).serve() as octo,
        httpx.AsyncClient(trust_env=False, verify=False) as http,
    ):
        config = Config(
            octo={"api_url": octo.url},
            access={"groups": [octo.group], "users": ["u_joe"]},
            **{"repos": REPOS} | settings,
        )
        secrets = Secrets.model_construct().model_copy(update={"octo_bot_token": SecretStr(octo.token)})
        login = Login(model.url, model.key) if model else Login()
        services = Services(Startup(config, folder, None, secrets, login), http)
        async with open_worker(services, "serve") as worker:
            worker.save_identity(await services.octo.register())
            yield Stock(octo, worker)
