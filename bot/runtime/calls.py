"""Calling the engine for a run: within its budget, with every cent in the ledger."""

import asyncio
import contextlib
import math
import textwrap
import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.agents.cost import Spend
from bot.agents.process import Call, Reply
from bot.agents.roles import A, Role, no_answer
from bot.config.logs import redact
from bot.config.model import Agent
from bot.domain.problems import Problem, Stop
from bot.domain.request import Picture
from bot.features.multica.dispatch import dispatch
from bot.runtime.active import ActiveRun, Superseded
from bot.store import budget, progress, tables
from bot.store.database import despite_outage
from bot.workspace.sandbox import SandboxSpec

MAX_SUBJECT = 120
WAITING = "model.waiting"
EDITING = ("Edit", "Write")


def finished_reply(run: ActiveRun, name: str) -> Reply | None:
    """What the call of this name gave earlier, so that it is not paid for twice."""
    calls = (
        select(tables.Call)
        .join(tables.Run)
        .where(tables.Run.task_id == run.task.id, tables.Call.name == name)
    )
    with run.db.read() as session:
        for call in session.scalars(
            calls.where(tables.Call.reply.is_not(None)).order_by(tables.Call.id.desc())
        ):
            reply = Reply.model_validate(call.reply)
            # A review that was given holds for later runs too, so a retry of the push calls no model.
            if call.run_id == run.id or (name.startswith("review-") and not reply.problem):
                return reply
    return None


def replies_of(run: ActiveRun, role: str | None = None) -> list[Reply]:
    """Those of this run's finished calls, oldest first."""
    calls = select(tables.Call).where(tables.Call.run_id == run.id).order_by(tables.Call.id)
    with run.db.read() as session:
        found = [call.reply for call in session.scalars(calls) if role in (None, call.role)]
    return [Reply.model_validate(reply) for reply in found if reply]


def raise_problem(reply: Reply) -> None:
    if reply.problem:
        raise Stop(reply.problem.code, **reply.problem.facts)


async def check_engine(run: ActiveRun) -> None:
    run.services.engine.program()
    await run.services.engine.login.check(run.services.http)


class WaitNotice:
    """Shows in the progress message that the model is being waited for, and then the stage again."""

    def __init__(self, run: ActiveRun) -> None:
        self._run = run
        self._stage: tables.Event | None = None

    def __call__(self, seconds: float | None) -> None:
        # This runs in the gateway's handler. A run that is superseded is stopped by its own step.
        with despite_outage(), contextlib.suppress(Superseded), self._run.write() as session:
            if seconds is not None:
                if (stage := progress.stage_of(session, self._run.id)) and stage.kind != WAITING:
                    self._stage = stage
                progress.note(session, self._run.row, WAITING)
            elif self._stage:
                progress.note(session, self._run.row, self._stage.kind, **self._stage.facts)


class PaidCall:
    """One row of the ledger."""

    def __init__(self, run: ActiveRun, role: Role[Any], name: str, *, share: float = math.inf) -> None:
        """`share`: the most that it may spend, where calls at the same time split what is left."""
        self._run, self._role = run, role
        with run.write() as session:
            self._left = min(share, run.row.allowance - budget.run_cost(session, run.id))
            if self._left < 1e-6:
                raise Stop("over_budget")
            row = tables.Call(
                run_id=run.id, name=name, role=role.name, requester=run.row.requester, day=budget.today()
            )
            session.add(row)
        self._id = row.id
        self._unsaved: Spend | None = None

    async def make(
        self, call: Call, spec: SandboxSpec, on_edit: Callable[[str], None] = lambda path: None
    ) -> Reply:
        role, tree = self._role, f"{self._run.services.sandbox.tree_of(spec)}/"

        def on_tool(tool: str, subject: str) -> None:
            shown = _shown(subject, tree)
            with despite_outage():
                if tool in role.tools:
                    with self._run.db.write() as session:
                        facts = {"tool": tool, "subject": shown}
                        session.add(tables.Event(run_id=self._run.id, kind="tool", facts=facts))
                if tool in EDITING:
                    on_edit(shown)

        agent: Agent = getattr(self._run.config.agents, role.name)
        call = replace(
            call,
            prompt=call.prompt
            + (f"\n# From the operator\n{agent.prompt}\n" if agent.prompt and not call.resume else ""),
            budget=min(self._left, agent.usd or self._left),
            model=agent.model,
            turns=agent.turns or role.turns,
            tools=role.tools,
            shell=await self._shell(),
            schema=role.schema,
            used_tokens=sum(each.unpriced_tokens for each in replies_of(self._run)),
            on_spend=self._spend,
            on_wait=WaitNotice(self._run),
            on_tool=on_tool,
        )
        reply = await self._run.services.engine.call(call, replace(spec, writable=role.writes))
        # What has been paid for is worth waiting for a database that is down or full.
        while self._unsaved is not None:
            await asyncio.sleep(0.5)
            self._spend(self._unsaved)
        reply.denied = [(tool, _shown(subject, tree)) for tool, subject in reply.denied]
        if role.name == "coder" and (paths := [path for tool, path in reply.denied if tool in EDITING]):
            with despite_outage():
                self._run.remark("model.edits_denied", paths=list(dict.fromkeys(paths))[:5])
        if reply.problem and reply.problem.code == "over_turns":
            reply.problem.facts["role"] = role.name
        if reply.problem and reply.problem.code == "over_budget" and call.budget < self._left:
            reply.problem = Problem(code="over_role_cap", facts={"role": role.name, "usd": call.budget})
        return reply

    async def _shell(self) -> list[str] | None:
        spec = await self._run.spec()
        return (
            [*spec.manifest.tools, *(self._run.repo.gates or spec.manifest.gates)]
            if spec and spec.manifest.tools
            else None
        )

    def close(self, session: Session, reply: Reply) -> None:
        session.get_one(tables.Call, self._id).reply = reply.model_dump(mode="json")

    def _spend(self, spend: Spend) -> None:
        self._unsaved = spend
        with despite_outage():
            with self._run.db.write() as session:
                row = session.get_one(tables.Call, self._id)
                row.usd, row.priced = spend.usd, spend.exact
            self._unsaved = None


def _shown(subject: str, tree: str) -> str:
    return textwrap.shorten(redact(subject[:2000]).removeprefix(tree), MAX_SUBJECT, placeholder=" …")


async def consult(
    run: ActiveRun, role: Role[A], name: str, prompt: str, commit: str, pictures: Sequence[Picture] = ()
) -> A:
    """A call of a role that only reads: a fresh conversation, in a tree that it can't write."""
    reply = finished_reply(run, name)
    # Earlier versions stored answers that decide nothing, and those are asked for again.
    if reply and _judged(role, reply).problem != reply.problem:
        reply = None
    if reply is None and role.name in run.config.agents.in_multica:
        if pictures:
            run.remark("multica.no_pictures")
        reply = await dispatch(run, role, name, prompt, commit)
    elif reply is None:
        if run.config.agents.in_multica:
            # Preflight may have counted on needing no local role.
            await check_engine(run)
        async with (await run.workspace()).bare_checkout(commit) as worktree:
            paid = PaidCall(run, role, name)
            call = Call(prompt, str(uuid.uuid4()), pictures=pictures)
            reply = _judged(role, await paid.make(call, replace(worktree.spec, services=())))
            with run.write() as session:
                paid.close(session, reply)
    raise_problem(_judged(role, reply))
    return role.read(reply.answer, reply.text)


def _judged(role: Role[Any], reply: Reply) -> Reply:
    """The reply, with a problem if it holds no usable answer."""
    if reply.problem:
        return reply
    try:
        if reply.idle or not any(role.read(reply.answer, reply.text).model_dump().values()):
            raise no_answer(role.name, reply.text)
    except Stop as stop:
        return reply.model_copy(update={"problem": stop.problem})
    return reply
