"""A process that carries out runs: `serve`, `worker`, or one `ask` in a terminal."""

import asyncio
import contextlib
import uuid
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path

import structlog
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

import prompts
from bot.config import Config
from bot.domain.access import Rights
from bot.domain.chat import Identity
from bot.domain.request import Asker
from bot.runtime.presence import SERVER, Heartbeats, Locks, Presence, pool_of
from bot.runtime.services import Services
from bot.store.database import Database
from bot.store.renames import follow_renames
from bot.store.roster import Roster
from bot.store.tables import KeyValue, Run
from bot.workspace.scratch import remove_abandoned

log = structlog.get_logger()


@dataclass
class Worker:
    name: str
    services: Services
    db: Database
    presence: Presence
    me: Identity | None = None
    draining: bool = False
    # Hands an admitted run to the servers' queue, in the given transaction. A terminal starts its own runs.
    enqueue: Callable[[Session, Run], None] = lambda session, run: None

    def __post_init__(self) -> None:
        self.roster = Roster(self.db, self.services.octo, self.config)

    @property
    def config(self) -> Config:
        return self.services.config

    @property
    def pool(self) -> str:
        return pool_of(self.name)

    @property
    def is_server(self) -> bool:
        return self.pool == SERVER

    @property
    def rights(self) -> Rights:
        return Rights(self.config, self.me.owner if self.me else None, self.roster.members)

    async def rights_now(self, asker: Asker, *, older_than: float = 0) -> Rights:
        """Give `rights`, after asking Octo whether this person is still in the group that they asked in."""
        if not self.rights.is_operator(asker):
            await self.roster.refresh(asker.group, older_than=older_than)
        return self.rights

    @property
    def beat_seconds(self) -> float:
        return self.config.limits.takeover_seconds / 10

    def run_folder(self, run: Run) -> Path:
        """Give the run's folder. After a recovery among several machines, what is here may be outdated."""
        attempt = f"-{run.fence}" if self.db.shared else ""
        return self.services.data / "runs" / f"{run.id}-{run.leg}{attempt}"

    def save_identity(self, me: Identity) -> None:
        """Store who the bot is, so that work can go on after a restart while Octo is down."""
        self.me = me
        prompts.set_bot_name(me.name)
        with self.db.write() as session:
            session.merge(KeyValue(name="identity", facts=me.model_dump()))

    def load_identity(self) -> None:
        with self.db.read() as session:
            if known := session.get(KeyValue, "identity"):
                self.me = Identity.model_validate(known.facts)
                prompts.set_bot_name(self.me.name)


@contextlib.asynccontextmanager
async def open_worker(services: Services, kind: str) -> AsyncIterator[Worker]:
    config = services.config
    await asyncio.to_thread(remove_abandoned)
    with contextlib.closing(Database(services.data, config.database_url, serving=kind == SERVER)) as db:
        presence = Heartbeats(db, config.limits.takeover_seconds) if db.shared else Locks(services.data)
        # The one server of a SQLite file keeps its name, and so finds its runs again after a restart.
        name = kind if kind == SERVER and not db.shared else f"{kind}-{uuid.uuid4().hex[:8]}"
        worker = Worker(name, services, db, presence)
        with presence.hold(name):
            worker.load_identity()
            with db.write() as session:
                follow_renames(session, config)
            beating = asyncio.create_task(_beat(worker))
            try:
                yield worker
            finally:
                beating.cancel()


async def _beat(worker: Worker) -> None:
    while True:
        await asyncio.sleep(worker.beat_seconds)
        try:
            worker.presence.beat(worker.name, draining=worker.draining)
        except DBAPIError as error:
            log.warning("database failed", error=str(error.orig))
