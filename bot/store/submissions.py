"""The console's forms that have been acted on, so that a second click or a resent form does nothing."""

import hashlib
import time

from pydantic import BaseModel
from sqlalchemy import delete
from sqlalchemy.orm import Session

from bot.store.tables import KeyValue

PREFIX = "submitted:"
# Longer than a session lasts.
KEPT_SECONDS = 86_400


def key_of(uid: str, form: BaseModel) -> str:
    return PREFIX + hashlib.sha256(repr((uid, form.model_dump())).encode()).hexdigest()


def task_of(session: Session, key: str) -> int | None:
    """The task that this form acted on, if it has been sent before."""
    mark = session.get(KeyValue, key)
    return int(mark.facts["task"]) if mark and mark.facts else None


def record(session: Session, key: str, task_id: int) -> None:
    expired = (KeyValue.name.startswith(PREFIX), KeyValue.at < time.time() - KEPT_SECONDS)
    session.execute(delete(KeyValue).where(*expired))
    session.add(KeyValue(name=key, facts={"task": task_id}))
