"""The inbox: every event is stored before it is acknowledged, and each message counts once."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.config.logs import masked
from bot.octo import event_key
from bot.store.tables import Incoming, KeyValue

# Set in a stored event that held a secret.
HELD_SECRET = "octo_code_held_secret"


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


def first_start(session: Session) -> float:
    mark = session.merge(KeyValue(name="first start"))
    session.flush()
    return mark.at
