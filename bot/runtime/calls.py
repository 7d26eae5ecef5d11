"""Calling a role for a run, and Claude Code as the agent that answers by default."""

import contextlib
import math
import textwrap
import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import select

from bot.agents.process import Call, Reply
from bot.agents.roles import A, Role, no_answer
from bot.config.logs import redact
from bot.config.model import RoleSettings
from bot.domain.problems import Problem, Stop
from bot.domain.request import Picture
from bot.runtime.active import ActiveRun, Superseded
from bot.runtime.agent import Agent, RoleCall, remote_agents
from bot.runtime.ledger import Charge
from bot.store import progress, tables
from bot.store.database import despite_outage
from bot.workspace.sandbox import SandboxSpec

MAX_SUBJECT = 120
WAITING = "model.waiting"
# The roles for which a request may choose the model.
CHOSEN_MODEL_ROLES = ("planner", "coder", "auditor")
EDITING = ("Edit", "Write")


def finished_reply(run: ActiveRun, name: str) -> Reply | None:
    """Find the reply that the call of this name gave earlier, so that it is not paid for twice."""
    calls = (
        select(tables.CallRecord)
        .join(tables.Run)
        .where(tables.Run.task_id == run.task.id, tables.CallRecord.name == name)
    )
    with run.db.read() as session:
        for call in session.scalars(
            calls.where(tables.CallRecord.reply.is_not(None)).order_by(tables.CallRecord.id.desc())
        ):
            reply = Reply.model_validate(call.reply)
            # A review and the probe's examples hold for later runs too, so a retry costs nothing for them.
            if call.run_id == run.id or (name.startswith(("review-", "probe-")) and not reply.problem):
                return reply
    return None


def replies_of(run: ActiveRun, role: str | None = None) -> list[Reply]:
    """List the replies of this run's finished calls, oldest first."""
    calls = select(tables.CallRecord).where(tables.CallRecord.run_id == run.id).order_by(tables.CallRecord.id)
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


class PaidCall(Charge):
    """One Claude Code process for a role, with its row in the ledger."""

    def __init__(self, run: ActiveRun, role: Role[Any], name: str, *, share: float = math.inf) -> None:
        super().__init__(run, name, role.name, share=share)
        self._run, self._role = run, role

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

        settings: RoleSettings = getattr(self._run.config.agents, role.name)
        call = replace(
            call,
            prompt=call.prompt
            + (f"\n# From the operator\n{settings.prompt}\n" if settings.prompt and not call.resume else ""),
            budget=min(self.left, settings.usd or self.left),
            model=(role.name in CHOSEN_MODEL_ROLES and self._run.chosen_model) or settings.model,
            turns=settings.turns or role.turns,
            tools=role.tools,
            shell=await self._shell(),
            schema=role.schema,
            used_tokens=sum(each.unpriced_tokens for each in replies_of(self._run)),
            on_spend=self.spend,
            on_wait=WaitNotice(self._run),
            on_tool=on_tool,
        )
        reply = await self._run.services.engine.call(call, replace(spec, writable=role.writes))
        await self.flush()
        reply.denied = [(tool, _shown(subject, tree)) for tool, subject in reply.denied]
        if role.name == "coder" and (paths := [path for tool, path in reply.denied if tool in EDITING]):
            with despite_outage():
                self._run.remark("model.edits_denied", paths=list(dict.fromkeys(paths))[:5])
        if reply.problem and reply.problem.code == "over_turns":
            reply.problem.facts["role"] = role.name
        if reply.problem and reply.problem.code == "over_budget" and call.budget < self.left:
            reply.problem = Problem(code="over_role_cap", facts={"role": role.name, "usd": call.budget})
        return reply

    async def _shell(self) -> list[str] | None:
        spec = await self._run.spec()
        return (
            [*spec.manifest.tools, *(self._run.repo.gates or spec.manifest.gates)]
            if spec and spec.manifest.tools
            else None
        )


def _shown(subject: str, tree: str) -> str:
    return textwrap.shorten(redact(subject[:2000]).removeprefix(tree), MAX_SUBJECT, placeholder=" …")


class ClaudeCode(Agent):
    """Answers in a fresh conversation, in a tree that it can't write."""

    async def answer(self, run: ActiveRun, call: RoleCall) -> Reply:
        if remote_agents(run.config):
            # Preflight may have counted on needing no local role.
            await check_engine(run)
        async with (await run.workspace()).bare_checkout(call.commit) as worktree:
            paid = PaidCall(run, call.role, call.name, share=call.share)
            asked = Call(call.prompt, str(uuid.uuid4()), pictures=call.pictures)
            spec = replace(
                worktree.spec, services=(), readable=worktree.spec.readable if call.role.sees_git else ()
            )
            reply = _judged(call.role, await paid.make(asked, spec))
            with run.write() as session:
                paid.close(session, reply)
        return reply


async def consult(
    run: ActiveRun,
    role: Role[A],
    name: str,
    prompt: str,
    commit: str,
    pictures: Sequence[Picture] = (),
    *,
    share: float = math.inf,
) -> A:
    """Ask the agent that plays a read-only role, unless this call was answered before."""
    reply = finished_reply(run, name)
    # Earlier versions stored answers that decide nothing, and those are asked for again.
    if reply and _judged(role, reply).problem != reply.problem:
        reply = None
    if reply is None:
        agent: Agent = remote_agents(run.config).get(role.name) or ClaudeCode()
        reply = await agent.answer(run, RoleCall(role, name, prompt, commit, pictures, share))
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
