"""One node of a loop while it is being carried out."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from bot.agents.cost import Spend
from bot.domain.problems import Stop
from bot.features.loops.bindings import Scope, expect, resolve
from bot.features.loops.graph import Binding
from bot.features.loops.running.records import spent_by
from bot.features.loops.running.tables import LoopRun, Step
from bot.runtime.active import ActiveRun
from bot.store import budget
from bot.store.tables import Call


@dataclass
class Visit:
    run: ActiveRun
    pinned: LoopRun
    number: int
    step: Step
    scope: Scope

    @contextlib.contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction in which `step` is fresh and can be changed."""
        with self.run.write() as session:
            self.step = session.get_one(Step, (self.pinned.task_id, self.number))
            yield session

    def finish(self, output: dict[str, Any], port: str = "next") -> None:
        with self.write():
            self.step.finish(output, port)

    def text(self, binding: Binding, what: str) -> str:
        return str(expect(resolve(binding, self.scope), "text", what))


class Charge:
    """One row of the ledger, for a call that has no repo."""

    def __init__(self, run: ActiveRun, name: str, role: str) -> None:
        self._run = run
        with run.write() as session:
            self.left = min(
                left_of_cap(session, run), budget.left_today(session, run.config.budget, run.row.requester)
            )
            row = Call(run_id=run.id, name=name, role=role, requester=run.row.requester, day=budget.today())
            session.add(row)
        self.id = row.id

    def spend(self, spend: Spend) -> None:
        with self._run.db.write() as session:
            row = session.get_one(Call, self.id)
            row.usd, row.priced = spend.usd, spend.exact


def left_of_cap(session: Session, run: ActiveRun) -> float:
    if (left := run.row.cap - spent_by(session, [run.row])) < 1e-6:
        raise Stop("over_budget")
    return left
