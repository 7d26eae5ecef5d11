"""Calling the engine for a run: within its budget, with every cent in the ledger."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.engine.process import Call, Reply
from bot.engine.roles import Role
from bot.logs import redact
from bot.problems import Stop
from bot.runs import budget, tables
from bot.steps.active import ActiveRun
from bot.workspace.sandbox import Cell

MAX_SUBJECT = 120


def finished_reply(run: ActiveRun, name: str) -> Reply | None:
    """What the call of this name gave before a crash, so that it is not paid for twice."""
    calls = select(tables.Call.reply).where(tables.Call.run_id == run.id, tables.Call.name == name)
    with run.db.read() as session:
        stored = session.scalar(calls.where(tables.Call.reply.is_not(None)))
    return Reply.model_validate(stored) if stored else None


def raise_problem(reply: Reply) -> None:
    if reply.problem:
        raise Stop(reply.problem.code, **reply.problem.facts)


class PaidCall:
    """One row of the ledger."""

    def __init__(self, run: ActiveRun, role: Role[Any], name: str) -> None:
        self._run, self._role = run, role
        with run.write() as session:
            self._left = run.row.allowance - budget.run_cost(session, run.id)
            if self._left < 1e-6:
                raise Stop("over_budget")
            row = tables.Call(
                run_id=run.id, name=name, role=role.name, requester=run.row.requester, day=budget.today()
            )
            session.add(row)
        self._id = row.id

    async def make(self, call: Call, cell: Cell, on_edit: Callable[[str], None] = lambda path: None) -> Reply:
        role, tree = self._role, f"{self._run.services.sandbox.tree_of(cell)}/"

        def on_tool(tool: str, subject: str) -> None:
            if tool in role.tools:
                subject = " ".join(redact(subject).removeprefix(tree).split())[:MAX_SUBJECT]
                with self._run.db.write() as session:
                    session.add(
                        tables.Event(
                            run_id=self._run.id, kind="tool", facts={"tool": tool, "subject": subject}
                        )
                    )
            if tool in ("Edit", "Write"):
                on_edit(subject)

        call = replace(
            call,
            budget=self._left,
            tools=role.tools,
            schema=role.schema,
            on_spend=self._spend,
            on_tool=on_tool,
        )
        return await self._run.services.engine.call(call, replace(cell, writable=role.writes))

    def close(self, session: Session, reply: Reply) -> None:
        session.get_one(tables.Call, self._id).reply = reply.model_dump(mode="json")

    def _spend(self, usd: float) -> None:
        with self._run.db.write() as session:
            session.get_one(tables.Call, self._id).usd = usd
