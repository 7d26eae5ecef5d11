"""Which workers are alive, and which one leads. One machine uses file locks; several use the database."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from filelock import FileLock, Timeout
from sqlalchemy import Double, cast, delete, extract, func, select

from bot.domain.problems import Stop
from bot.store.database import Database
from bot.store.tables import KeyValue

SERVER = "serve"
# The database's clock, which all machines share.
NOW = cast(extract("epoch", func.clock_timestamp()), Double)
FORGOTTEN_SECONDS = 86400


def pool_of(worker: str) -> str:
    """Name a worker's pool. Every server may take any server's queued run, and a terminal only its own."""
    return SERVER if worker.startswith(SERVER) else worker


def worker_folder(data: Path, name: str) -> Path:
    return data / "workers" / name


class Presence(Protocol):
    def hold(self, name: str) -> contextlib.AbstractContextManager[None]: ...

    def beat(self, name: str, *, draining: bool = False) -> None: ...

    def is_alive(self, name: str) -> bool: ...

    def servers(self) -> int:
        """Count the servers that take new runs."""

    def leads(self, name: str) -> bool:
        """Take or keep the lead if it is to be had. The leader alone talks to Octo and polls the forges."""


class Locks:
    """Presence on one machine. A worker holds its lock for life, so there is only ever one server."""

    def __init__(self, data: Path) -> None:
        self.data = data

    @contextlib.contextmanager
    def hold(self, name: str) -> Iterator[None]:
        try:
            # A moment's patience, because `is_alive` briefly takes it too.
            held = self._lock(name).acquire(timeout=0.5)
        except Timeout:
            raise Stop("already_serving", path=str(self.data)) from None
        with held:
            yield

    def beat(self, name: str, *, draining: bool = False) -> None:
        pass

    def is_alive(self, name: str) -> bool:
        try:
            with self._lock(name):
                return False
        except Timeout:
            return True

    def servers(self) -> int:
        return 1

    def leads(self, name: str) -> bool:
        return True

    def _lock(self, name: str) -> FileLock:
        return FileLock(worker_folder(self.data, name) / "lock", timeout=0)


class Heartbeats:
    """Presence on several machines. A worker counts as dead after `patience` seconds of silence."""

    def __init__(self, db: Database, patience: float) -> None:
        self.db, self.patience = db, patience
        self._steady_since = self._last_beat = time.monotonic()

    @contextlib.contextmanager
    def hold(self, name: str) -> Iterator[None]:
        self.beat(name)
        try:
            yield
        finally:
            with self.db.write() as session:
                gone = KeyValue.name.startswith("worker:") & (KeyValue.at < NOW - FORGOTTEN_SECONDS)
                session.execute(delete(KeyValue).where(gone | (KeyValue.name == f"worker:{name}")))

    def beat(self, name: str, *, draining: bool = False) -> None:
        with self.db.write() as session:
            facts = {"draining": True} if draining else None
            session.merge(KeyValue(name=f"worker:{name}", at=session.scalar(select(NOW)), facts=facts))
        if time.monotonic() - self._last_beat > self.patience / 2:
            self._steady_since = time.monotonic()
        self._last_beat = time.monotonic()

    def is_alive(self, name: str) -> bool:
        with self.db.read() as session:
            silence = session.scalar(
                select(NOW - func.max(KeyValue.at)).where(KeyValue.name.startswith(f"worker:{name}"))
            )
        # After an outage everyone has been silent, so the others get time to beat again.
        steady = (
            time.monotonic() - self._last_beat < self.patience / 2
            and self._last_beat - self._steady_since > self.patience / 3
        )
        return silence is not None and (silence < self.patience or not steady)

    def servers(self) -> int:
        heard = (KeyValue.name.startswith(f"worker:{SERVER}"), KeyValue.at > NOW - self.patience)
        with self.db.read() as session:
            return session.scalar(select(func.count()).where(*heard, KeyValue.facts.is_(None))) or 0

    def leads(self, name: str) -> bool:
        with self.db.write() as session:
            mark = session.get(KeyValue, "leader")
            leader = mark.facts["name"] if mark and mark.facts else None
            if leader != name and not (leader and self.is_alive(leader)):
                session.merge(KeyValue(name="leader", facts={"name": (leader := name)}))
            return bool(leader == name)
