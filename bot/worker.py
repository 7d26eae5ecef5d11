"""A process that carries out runs: `serve`, or one `ask` in a terminal."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

import prompts
from bot.access import Rights
from bot.config import Config
from bot.octo import Identity
from bot.problems import Stop
from bot.runs.database import Database
from bot.runs.tables import Mark
from bot.services import Services

SERVER = "serve"


@dataclass
class Worker:
    name: str
    services: Services
    db: Database
    me: Identity | None = None

    @property
    def config(self) -> Config:
        return self.services.config

    @property
    def rights(self) -> Rights:
        return Rights(self.config, self.me.owner if self.me else None)

    def run_folder(self, run_id: int) -> Path:
        return self.services.data / "runs" / str(run_id)

    def know_self(self, me: Identity) -> None:
        """Stored, so that work can go on after a restart while Octo is down."""
        self.me = me
        prompts.set_bot_name(me.name)
        with self.db.write() as session:
            session.merge(Mark(name="identity", facts=me.model_dump()))

    def is_alive(self, other: str) -> bool:
        try:
            with _lock(self.services.data, other):
                return False
        except Timeout:
            return True


@contextlib.contextmanager
def open_worker(services: Services, name: str) -> Iterator[Worker]:
    """A worker holds its lock for life, which is how others tell that it has died."""
    with contextlib.ExitStack() as stack:
        worker = Worker(name, services, stack.enter_context(contextlib.closing(Database(services.data))))
        try:
            # A moment's patience, because `is_alive` briefly takes it too.
            stack.enter_context(_lock(services.data, name).acquire(timeout=0.5))
        except Timeout:
            raise Stop("already_serving", path=str(services.data)) from None
        with worker.db.read() as session:
            if known := session.get(Mark, "identity"):
                worker.know_self(Identity.model_validate(known.facts))
        yield worker


def worker_folder(data: Path, name: str) -> Path:
    return data / "workers" / name


def _lock(data: Path, name: str) -> FileLock:
    return FileLock(worker_folder(data, name) / "lock", timeout=0)
