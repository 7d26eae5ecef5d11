"""SQLite or PostgreSQL. Transactions are short and span no `await`, so they run on the event loop."""

import asyncio
import contextlib
import re
import sqlite3
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from filelock import FileLock
from sqlalchemy.orm import Session

from bot.domain.problems import Stop
from bot.store.tables import KeyValue, Table

FILE_NAME = "octo-code.db"
MIGRATIONS = Path(__file__).parent / "migrations"
REVISION = "10"  # the highest in `migrations/versions`
# How long the database may be silent before it counts as down. A server's event loop waits meanwhile.
PATIENCE_SECONDS, SERVER_PATIENCE_SECONDS = 30, 5
STALLED = re.compile("database is locked|gave no answer|timeout expired")
PROBE_SECONDS = 0.5
# One writer at a time, so that caps and budgets are read and taken in one piece. A worker that freezes while
# it writes must not hold up the others. The limit is set here because PgBouncer refuses it at connection.
POSTGRES_LOCK = (
    "SELECT set_config('idle_in_transaction_session_timeout', '10s', true), pg_advisory_xact_lock(8787)"
)


class Database:
    def __init__(self, data: Path, url: str | None = None, *, serving: bool = False) -> None:
        self.path, self.shared = data / FILE_NAME, url is not None
        self.url = url or f"sqlite:///{self.path}"
        self._watchers: dict[asyncio.Event, Callable[[Table], bool]] = {}
        self._patience = PATIENCE_SECONDS
        self._stall: sa.exc.OperationalError | None = None
        self._closed = threading.Event()
        self.engine = self._open_postgres(url) if url else self._open_sqlite()
        self.name = self.engine.url.render_as_string() if url else str(self.path)
        try:
            data.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not url:
                self.path.touch(mode=0o600)
            with FileLock(data / "migrate.lock"):
                self._migrate()
        except (OSError, sa.exc.DatabaseError) as error:
            raise Stop("database_broken", path=self.name, detail=str(getattr(error, "orig", error))) from None
        if serving:
            self._patience = SERVER_PATIENCE_SECONDS
            self.engine.dispose()
            sa.event.listen(self.engine, "handle_error", self._notice_stall)

    def _open_postgres(self, url: str) -> sa.Engine:
        from bot.store import postgres

        engine = sa.create_engine(url, pool_pre_ping=True, json_serializer=postgres.to_json)

        @sa.event.listens_for(engine, "do_connect")
        def connect(_dialect: object, _record: object, args: list[Any], settings: dict[str, Any]) -> Any:
            return postgres.connect(self._patience, *args, **settings)

        return engine

    def _open_sqlite(self) -> sa.Engine:
        # The connection that was used last still has its pages and statements cached.
        engine = sa.create_engine(sa.URL.create("sqlite", database=str(self.path)), pool_use_lifo=True)

        @sa.event.listens_for(engine, "connect")
        def configure(connection: sqlite3.Connection, _: object) -> None:
            connection.isolation_level = None
            for pragma in (
                f"busy_timeout = {self._patience * 1000}",
                "journal_mode = WAL",
                "foreign_keys = ON",
            ):
                connection.execute(f"PRAGMA {pragma}")

        return engine

    def _notice_stall(self, context: sa.engine.ExceptionContext) -> None:
        """After one long wait, refuse at once until a thread has seen the database answer again."""
        error = context.original_exception
        if STALLED.search(str(error)) and not self._stall:
            self._stall = sa.exc.OperationalError(None, None, error)
            threading.Thread(target=self._await_recovery, daemon=True).start()

    def _await_recovery(self) -> None:
        while self._stall and not self._closed.wait(PROBE_SECONDS):
            with despite_outage(), self.engine.begin() as connection:
                connection.exec_driver_sql(self._write_lock)
                self._stall = None

    @property
    def _write_lock(self) -> str:
        return POSTGRES_LOCK if self.shared else "BEGIN IMMEDIATE"

    def _refuse_if_stalled(self) -> None:
        if stall := self._stall:
            raise sa.exc.OperationalError(None, None, stall.orig or stall)

    def close(self) -> None:
        self._closed.set()
        self.engine.dispose()

    def ping(self) -> None:
        """Fail unless the database answers."""
        with self.read() as session:
            session.scalar(sa.select(KeyValue.name).limit(1))

    def read(self) -> Session:
        # SQLite can be read while another process holds its lock.
        if self.shared:
            self._refuse_if_stalled()
        return Session(self.engine, expire_on_commit=False)

    @contextlib.contextmanager
    def write(self) -> Iterator[Session]:
        self._refuse_if_stalled()
        with self.read() as session, session.begin():
            session.connection().exec_driver_sql(self._write_lock)
            session.info["watchers"] = self._watchers
            yield session

    @contextlib.contextmanager
    def watch(self, matters: Callable[[Table], bool]) -> Iterator["Changes"]:
        """Watch this process's writes. `matters` is asked about each row that is about to be written."""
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
        """Wait until this process writes a row that matters. Others' writes show when the time is up."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._event.wait()
        self._event.clear()


def is_outage(error: BaseException) -> bool:
    """Whether the database is at fault, and not what we asked of it: it is down, cut off or full."""
    if isinstance(error, BaseExceptionGroup):
        return all(map(is_outage, error.exceptions))
    return isinstance(error, sa.exc.OperationalError) or getattr(error, "connection_invalidated", False)


@contextlib.contextmanager
def despite_outage() -> Iterator[None]:
    """Ignore a database outage in this block, for a write that a later one makes up for."""
    try:
        yield
    except sa.exc.DBAPIError as error:
        if not is_outage(error):
            raise


@sa.event.listens_for(Session, "before_flush")
def _wake_watchers(session: Session, *_: object) -> None:
    """Wake the watchers. They run after the commit, since a transaction never yields to the event loop."""
    for event, matters in session.info.get("watchers", {}).items():
        if not event.is_set() and any(map(matters, (*session.new, *session.dirty, *session.deleted))):
            event.set()
