"""The ledger: every model call is checked against its budget here, and recorded with its cost."""

import asyncio
import math
from collections.abc import Callable

from sqlalchemy import bindparam, update
from sqlalchemy.orm import Session

from bot.agents.cost import Spend
from bot.agents.process import Reply
from bot.config.model import Budget
from bot.domain.problems import Stop
from bot.runtime.active import ActiveRun
from bot.store import budget
from bot.store.database import Database, despite_outage
from bot.store.tables import CallRecord

ROUNDING = 1e-6
RETRY_SECONDS = 0.5
SPEND = update(CallRecord).where(CallRecord.id == bindparam("call"))


def left_of_allowance(session: Session, run: ActiveRun) -> float:
    """Give the dollars that the run may still spend. Negative once it has spent too much."""
    return run.row.allowance - run.set_aside - budget.run_cost(session, run.id)


def open_call(
    session: Session, run: ActiveRun, name: str, role: str, left: float, *, least: float = ROUNDING
) -> CallRecord:
    """Add a call to the ledger, or stop if fewer than `least` dollars are left for it."""
    if left < least:
        raise Stop("over_budget")
    row = CallRecord(run_id=run.id, name=name, role=role, requester=run.row.requester, day=budget.today())
    session.add(row)
    return row


class LedgerEntry:
    """A call in the ledger whose cost is recorded while it runs. `left` is the most that it may spend."""

    def __init__(self, db: Database, row: CallRecord, left: float) -> None:
        self._db, self._id, self.left = db, row.id, left
        self.spent = Spend()
        self._retry: asyncio.TimerHandle | None = None  # while the cost is not stored

    def spend(self, spend: Spend) -> None:
        """Record the call's cost so far."""
        before, self.spent = self.spent, spend
        if (spend.usd, spend.exact) != (before.usd, before.exact):
            self._store()

    def _store(self) -> None:
        """Write the cost, or keep trying while the database is down, also after the call is cut short."""
        if self._retry:
            self._retry.cancel()
        self._retry, cost = None, {"call": self._id, "usd": self.spent.usd, "priced": self.spent.exact}
        with despite_outage():
            with self._db.write() as session:
                session.connection().execute(SPEND, cost)
            return
        self._retry = asyncio.get_running_loop().call_later(RETRY_SECONDS, self._store)

    async def flush(self) -> None:
        """Wait until the cost is stored. A paid answer is worth waiting for a database that is down."""
        while self._retry:
            await asyncio.sleep(RETRY_SECONDS)

    def close(self, session: Session, reply: Reply) -> None:
        """Store the reply, so that the call is not paid for again."""
        session.get_one(CallRecord, self._id).reply = reply.model_dump(mode="json")

    def close_without_reply(self, session: Session) -> None:
        """Mark the call as answered, in the transaction that acts on the answer. No text is kept."""
        session.get_one(CallRecord, self._id).reply = {}

    def charge_to(self, session: Session, run_id: int) -> None:
        """Count the call towards the run that came of it."""
        session.get_one(CallRecord, self._id).run_id = run_id


class Charge(LedgerEntry):
    """The entry for a call that a run makes."""

    def __init__(
        self,
        run: ActiveRun,
        name: str,
        role: str,
        *,
        left: Callable[[Session, ActiveRun], float] = left_of_allowance,
        share: float = math.inf,
    ) -> None:
        """Open the entry. `share` is the most that it may spend, where calls split what is left."""
        with run.write() as session:
            most = min(share, left(session, run))
            row = open_call(session, run, name, role, most)
        super().__init__(run.db, row, most)


def charge_person(db: Database, limits: Budget, uid: str, role: str) -> LedgerEntry:
    """Open the entry for a call that no run makes. Stops if the person's or the day's budget is gone."""
    with db.write() as session:
        left = budget.left_today(session, limits, uid)
        session.add(row := CallRecord(name=role, role=role, requester=uid, day=budget.today()))
    return LedgerEntry(db, row, left)
