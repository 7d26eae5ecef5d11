"""Connections to PostgreSQL that give up on a server which has stopped answering."""

import json
import re
import time
from collections.abc import Generator
from typing import Any

import psycopg

# JSON escapes that PostgreSQL stores but can't read back as text: NUL, which programs print.
NUL = re.compile(r"(?<!\\)((?:\\\\)*)(?:\\u0000)+")


class Unanswered(psycopg.OperationalError):
    """The server said nothing for too long."""


class Connection(psycopg.Connection[Any]):
    """A connection that times its own waits.

    A frozen server's kernel still acknowledges every packet, so no TCP or server setting notices it.
    """

    patience: float

    def wait(self, gen: Generator[Any, Any, Any], *args: Any, **kwargs: Any) -> Any:
        return super().wait(self._with_deadline(gen), *args, **kwargs)

    def _with_deadline(self, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        heard = time.monotonic()
        try:
            wanted = next(exchange)
            # The socket is looked at first, since it may be this process that stood still.
            while (ready := (yield wanted)) or time.monotonic() - heard < self.patience:
                if ready:
                    heard = time.monotonic()
                wanted = exchange.send(ready)
        except StopIteration as done:
            return done.value
        self.pgconn.finish()
        raise Unanswered(f"the database gave no answer in {self.patience:g} s")


def connect(patience: float, *args: Any, **settings: Any) -> Connection:
    # PgBouncer may hand the next transaction to a server connection that lacks a prepared statement.
    connection = Connection.connect(
        *args, **{"connect_timeout": round(patience), **settings}, prepare_threshold=None
    )
    connection.patience = patience
    return connection


def to_json(value: Any) -> str:
    text = json.dumps(value)
    return NUL.sub(r"\1", text) if "\\u0000" in text else text
