"""Chat's commands in this process, on a real database. No run is carried out, and no model is called."""

import contextlib
import time
import uuid

from sqlalchemy import select

from bot.agents.login import find_login
from bot.config import Config
from bot.config.secrets import Secrets
from bot.domain.request import Asker, Request
from bot.runtime.services import Startup, open_services
from bot.runtime.worker import open_worker
from bot.store.tables import Outgoing
from handlers.chat.router import respond
from handlers.chat.turn import Turn


def asker(name, via="queue"):
    return Asker(uid=f"u_{name}", name=name, place=f"dm:u_{name}", via=via)


class Desk:
    def __init__(self, worker):
        self.worker = worker

    def say(self, text, by="bob", via="queue", ago=0, quoting=None):
        key = uuid.uuid4().hex
        with self.worker.db.write() as session:
            request = Request(asker=asker(by, via), text=text, sent_at=time.time() - ago)
            respond(Turn(self.worker, session, key, request, quoting))
            said = select(Outgoing.text).where(Outgoing.key.startswith(f"reply:{key}")).order_by(Outgoing.id)
            return "\n".join(session.scalars(said))

    def rows(self, table):
        with self.worker.db.read() as session:
            return session.scalars(select(table)).all()


@contextlib.asynccontextmanager
async def open_desk(folder, kind=Desk):
    config = Config(
        access={"operators": ["u_ann"], "users": ["u_bob", "u_cat"]},
        repos={"shop": {"url": "https://git.invalid/shop.git"}},
    )
    login = find_login({"HOME": str(folder), "ANTHROPIC_API_KEY": "no-call-is-made"})
    startup = Startup(config, folder, secrets=Secrets.model_construct(), login=login)
    async with open_services(startup) as services, open_worker(services, "serve") as worker:
        yield kind(worker)
