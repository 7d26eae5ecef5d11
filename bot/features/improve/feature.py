"""What improving against a score adds to the bot."""

from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from bot.features.improve.flow import improve
from bot.features.improve.tables import Improvement, Memory
from bot.runtime.feature import Feature
from bot.store.tables import Run, Task


def _summary(session: Session, task: Task) -> dict[str, Any]:
    improvement = session.get(Improvement, task.id)
    return {"improve": improvement.loop.metrics()} if improvement else {}


def _erase(session: Session, task: Task) -> None:
    session.execute(delete(Improvement).where(Improvement.task_id == task.id))
    session.execute(delete(Memory).where(Memory.run_id.in_(select(Run.id).where(Run.task_id == task.id))))


FEATURE = Feature(flows={"improve": improve}, summary=_summary, erase=_erase)
