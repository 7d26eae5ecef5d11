"""Looking tasks up for the command line, which needs no worker and may read them all."""

import re

from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.domain.problems import Stop
from bot.store.tables import Task, Work


def find_task(session: Session, task_id: str) -> Task:
    """Fetch a task by an id as it was typed, such as T42."""
    number = re.fullmatch(r"[Tt]?([0-9]{1,9})", task_id.strip())
    if not (task := number and session.get(Task, int(number[1]))):
        raise Stop("no_such_task", task=task_id)
    return task


def latest_tasks(session: Session, limit: int) -> list[Task]:
    return list(session.scalars(select(Task).order_by(Task.id.desc()).limit(limit)))


def stored_diff(session: Session, task: Task) -> str | None:
    return session.get_one(Work, task.id).diff
