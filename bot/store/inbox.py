"""The inbox: every event is stored before it is acknowledged, and each message counts once."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.config.logs import masked
from bot.octo import event_key
from bot.store.tables import Incoming, KeyValue, Table

# Set in a stored event that held a secret.
HELD_SECRET = "octo_code_held_secret"


@dataclass(frozen=True)
class StoredEvent:
    id: int
    key: str
    via: str
    event: dict[str, Any]
    received_at: float


def store_events(session: Session, events: Iterable[dict[str, Any]], via: str) -> int:
    """Store the events that the inbox doesn't have yet, and count them."""
    new = 0
    for event in events:
        key = event_key(event)
        if key and not session.scalar(select(Incoming.id).where(Incoming.key == key)):
            session.add(Incoming(key=key, via=via, event=_without_secrets(event)))
            new += 1
    return new


def _without_secrets(event: dict[str, Any]) -> dict[str, Any]:
    try:
        clean = masked(event)
    except RecursionError:
        return {}  # No client nests that deep, and intake drops an empty event.
    return event if clean == event else {**clean, HELD_SECRET: True}


def is_event(row: Table) -> bool:
    return isinstance(row, Incoming)


def unhandled(session: Session, *, skipping: Collection[int], limit: int) -> list[StoredEvent]:
    """List the oldest events that have no answer yet."""
    fields = select(Incoming.id, Incoming.key, Incoming.via, Incoming.event, Incoming.received_at)
    wanted = fields.where(~Incoming.handled, Incoming.id.not_in(skipping))
    return [StoredEvent(*row) for row in session.execute(wanted.order_by(Incoming.id).limit(limit))]


def is_handled(session: Session, event_id: int) -> bool:
    return session.get_one(Incoming, event_id).handled


def mark_handled(session: Session, *event_ids: int) -> None:
    for each in event_ids:
        session.get_one(Incoming, each).handled = True


def first_start(session: Session) -> float:
    mark = session.merge(KeyValue(name="first start"))
    session.flush()
    return mark.at
