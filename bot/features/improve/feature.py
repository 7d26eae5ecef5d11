"""What improving against a score adds to the bot."""

from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from bot.config import Repo
from bot.domain.kinds import TaskKind
from bot.features.improve.flow import improve
from bot.features.improve.loop import Loop
from bot.features.improve.scope import eval_asked_for
from bot.features.improve.tables import Improvement, Memory
from bot.runtime.feature import Feature
from bot.store.tables import Run, Task


def _claim_task(session: Session, task: Task, repo: Repo, text: str) -> None:
    """Make a new change an improvement, if it names one of the repo's evals."""
    if task.kind == TaskKind.CHANGE and not task.linked and (name := eval_asked_for(text, repo.evals)):
        task.kind, task.change_type = "improve", "perf"
        session.add(Improvement(task_id=task.id, loop=Loop(name=name, eval=repo.evals[name])))


def _summary(session: Session, task: Task) -> dict[str, Any]:
    improvement = session.get(Improvement, task.id)
    return {"improve": improvement.loop.metrics()} if improvement else {}


def _erase(session: Session, task: Task) -> None:
    session.execute(delete(Improvement).where(Improvement.task_id == task.id))
    session.execute(delete(Memory).where(Memory.run_id.in_(select(Run.id).where(Run.task_id == task.id))))


FEATURE = Feature(flows={"improve": improve}, claim_task=_claim_task, summary=_summary, erase=_erase)
