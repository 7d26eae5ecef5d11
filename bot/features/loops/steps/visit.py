"""One node of a loop while it is being carried out."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from bot.domain.problems import Stop
from bot.features.loops.bindings import Scope, expect, resolve
from bot.features.loops.graph import Binding
from bot.features.loops.running.records import spent_by
from bot.features.loops.running.tables import LoopRun, Step
from bot.runtime.active import ActiveRun
from bot.runtime.ledger import ROUNDING
from bot.store import budget


@dataclass
class Visit:
    run: ActiveRun
    loop_run: LoopRun
    number: int
    step: Step
    scope: Scope

    @contextlib.contextmanager
    def write(self) -> Iterator[Session]:
        """Open a transaction in which `step` is fresh and can be changed."""
        with self.run.write() as session:
            self.step = session.get_one(Step, (self.loop_run.task_id, self.number))
            yield session

    def finish(self, output: dict[str, Any], port: str = "next") -> None:
        with self.write():
            self.step.finish(output, port)

    def text(self, binding: Binding, field: str) -> str:
        return str(expect(resolve(binding, self.scope), "text", field))


def left_of_cap(session: Session, run: ActiveRun) -> float:
    if (left := run.row.cap - spent_by(session, [run.row])) < ROUNDING:
        raise Stop("over_budget")
    return left


def left_to_spend(session: Session, run: ActiveRun) -> float:
    """Give what a loop's own model call may cost. The tasks that the loop started count against its cap."""
    return min(left_of_cap(session, run), budget.left_today(session, run.config.budget, run.row.requester))
