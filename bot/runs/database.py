"""SQLite or PostgreSQL. Transactions are short and span no `await`, so they run on the event loop."""

import asyncio
import contextlib
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock
from sqlalchemy.orm import Session

from bot.problems import Stop
from bot.runs.tables import Table

FILE_NAME = "octo-code.db"
MIGRATIONS = Path(__file__).parent / "migrations"
REVISION = "2"
# A worker that freezes or is cut off while it writes must not hold up the others.
POSTGRES = {"connect_timeout": 10, "options": "-c idle_in_transaction_session_timeout=10s"}


class Database:
    def __init__(self, data: Path, url: str | None = None) -> None:
        self.path, self.shared = data / FILE_NAME, url is not None
        self.url = url or f"sqlite:///{self.path}"
        self._watchers: dict[asyncio.Event, Callable[[Table], bool]] = {}
        if url:
            self._engine = sa.create_engine(url, pool_pre_ping=True, connect_args=POSTGRES)
        else:
            self._engine = sa.create_engine(sa.URL.create("sqlite", database=str(self.path)))
            sa.event.listen(self._engine, "connect", _configure)
        self.name = self._engine.url.render_as_string() if url else str(self.path)
        try:
            data.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not url:
                self.path.touch(mode=0o600)
            with FileLock(data / "migrate.lock"):
                self._migrate()
        except (OSError, sa.exc.DatabaseError) as error:
            raise Stop("database_broken", path=self.name, detail=str(getattr(error, "orig", error))) from None

    def close(self) -> None:
        self._engine.dispose()

    def read(self) -> Session:
        return Session(self._engine, expire_on_commit=False)

    @contextlib.contextmanager
    def write(self) -> Iterator[Session]:
        with self.read() as session, session.begin():
            # One writer at a time, so that caps and budgets are read and taken in one piece.
            session.execute(
                sa.text("SELECT pg_advisory_xact_lock(8787)" if self.shared else "BEGIN IMMEDIATE")
            )
            session.info["watchers"] = self._watchers
            yield session

    @contextlib.contextmanager
    def watch(self, matters: Callable[[Table], bool]) -> Iterator["Changes"]:
        """`matters` is asked about each row that this process is about to write."""
        self._watchers[event := asyncio.Event()] = matters
        try:
            yield Changes(event)
        finally:
            del self._watchers[event]

    def _migrate(self) -> None:
        with self.write() as session:
            connection = session.connection()
            known = sa.inspect(connection).has_table("alembic_version")
            revision = connection.scalar(sa.text("SELECT version_num FROM alembic_version")) if known else "0"
            if int(revision) > int(REVISION):
                raise Stop("database_newer", path=self.name)
            if revision != REVISION:
                # Imported here: it is slow, and most starts have nothing to migrate.
                from alembic import command, config

                settings = config.Config(attributes={"connection": connection})
                settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
                command.upgrade(settings, "head")


class Changes:
    def __init__(self, event: asyncio.Event) -> None:
        self._event = event

    async def wait(self, seconds: float) -> None:
        """Until this process writes a row that matters. Others' writes show when the time is up."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._event.wait()
        self._event.clear()


def is_outage(error: BaseException) -> bool:
    """Whether the database is at fault, and not what we asked of it: it is down, cut off or full."""
    return isinstance(error, sa.exc.OperationalError) or getattr(error, "connection_invalidated", False)


@contextlib.contextmanager
def despite_outage() -> Iterator[None]:
    """For a write that a later one makes up for."""
    try:
        yield
    except sa.exc.DBAPIError as error:
        if not is_outage(error):
            raise


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None
    for pragma in ("busy_timeout = 30000", "journal_mode = WAL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


@sa.event.listens_for(Session, "before_flush")
def _wake_watchers(session: Session, *_: object) -> None:
    """They run only after the commit, because a transaction never gives way to the event loop."""
    for event, matters in session.info.get("watchers", {}).items():
        if not event.is_set() and any(map(matters, (*session.new, *session.dirty, *session.deleted))):
            event.set()
