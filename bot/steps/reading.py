"""Calls of the roles that only read. Each gets a fresh conversation and a tree that it can't write."""

import uuid

import prompts
from bot.engine.process import Call
from bot.engine.roles import AUDITOR, A, Role
from bot.forges import inert
from bot.runs.outcome import Outcome, Result
from bot.runs.tasks import runs_of
from bot.steps import context
from bot.steps.active import ActiveRun
from bot.steps.calls import PaidCall, finished_reply, raise_problem

MAX_SUMMARY = 3000
MAX_REPORT = 30_000


async def consult(run: ActiveRun, role: Role[A], name: str, prompt: str, commit: str) -> A:
    reply = finished_reply(run, name)
    if reply is None:
        async with (await run.workspace()).checkout(commit) as worktree:
            paid = PaidCall(run, role, name)
            reply = await paid.make(Call(prompt, str(uuid.uuid4())), worktree.cell)
            with run.write() as session:
                paid.close(session, reply)
    raise_problem(reply)
    return role.read(reply.answer, reply.text)


async def audit(run: ActiveRun) -> Result:
    run.note("reading")
    with run.db.read() as session:
        asks = [each.request for each in runs_of(session, run.task.id) if each.request.text]
    guides, history = await context.guides(run), await context.history(run)
    prompt = prompts.render("roles/auditor.md", repo=run.task.repo, guides=guides, asks=asks, history=history)
    found = await consult(run, AUDITOR, "audit", prompt, run.base)
    summary, report = inert(found.summary[:MAX_SUMMARY]), inert(found.report[:MAX_REPORT])
    return Result(outcome=Outcome.SUCCEEDED, summary=summary, report=report)
