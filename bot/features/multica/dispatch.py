"""A role's call as a multica issue: handed over once, then watched until the agent's run ends."""

import asyncio
import contextlib
import time
import uuid
from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError
from sqlalchemy import select, update
from sqlalchemy.orm import Session

import prompts
from bot.agents.json_text import ending_json
from bot.agents.process import Reply
from bot.agents.roles import REVIEWER, Role
from bot.config import Repo
from bot.config.logs import redact
from bot.domain.problems import Problem, Stop
from bot.features.multica.account import as_problem, find_agents, sign_in
from bot.features.multica.api.client import Multica, MulticaError
from bot.features.multica.api.shapes import AgentRun, Comment
from bot.features.multica.api.text import escape
from bot.features.multica.readiness import CHECK_SECONDS, check_ready, notify_targets
from bot.features.multica.relay import quoted, relay
from bot.features.multica.stopping import forget_issue, own_runs, record_cost, stop_agent
from bot.features.multica.tables import Dispatch
from bot.forges import linked
from bot.octospec import within_budget
from bot.runtime.active import ActiveRun
from bot.runtime.ledger import left_of_allowance, open_call
from bot.store import budget
from bot.store.tables import CallRecord

# multica answers 201 even where it queues no run, and may follow a failed run with another.
POLLS_BEFORE_FAILURE = 3
MAX_TITLE = 150


async def dispatch(run: ActiveRun, role: Role[Any], name: str, prompt: str, commit: str) -> Reply:
    """Hand the call over and wait for its reply. If this is interrupted, the agent is stopped later."""
    row = _under_way(run, name) or await _begin(run, role, name)
    text = await _description(run, role, prompt, commit)
    client, failures = None, 0
    while True:
        with as_problem():
            try:
                client = client or await sign_in(run.services, run.row.requester)
                if not row.handed_over:
                    row = await _submit(run, client, row, text)
                runs, said, busy = await _poll(run, client, row)
                # multica may hold a comment back until the run before it has ended.
                reply = None if busy and not runs else verdict(runs, row.url or "", said)
                failures = failures + 1 if reply and reply.problem else 0
                if reply and (not reply.problem or failures >= POLLS_BEFORE_FAILURE):
                    return await _close(run, client, row, runs, said, require_decision(role, reply))
            except MulticaError as error:
                if error.issue_is_gone and row.issue:
                    row = _start_over(run, row)
                    continue
                if not error.is_transient:
                    raise
                # An outage is waited out, within the run's time limit.
                run.note("multica.outage", detail=str(error))
                await asyncio.sleep(error.retry_after)
        await _pause(run, row)


def verdict(runs: Sequence[AgentRun], url: str, comments: Sequence[Comment] = ()) -> Reply | None:
    """The reply in a call's runs, which come newest first. None while one is under way."""
    if not runs:
        return Reply(problem=Problem(code="multica.no_run", facts={"url": url}))
    if not all(each.ended for each in runs):
        return None
    last = runs[0]
    if last.status == "completed":
        output = (last.result and last.result.output) or ""
        said = [each.content for each in reversed(comments) if each.source_task_id == last.id]
        for text in (output, *said):
            if (answer := ending_json(text)) and answer.keys() & {"summary", "decision"}:
                return Reply(text=text, answer=answer)
        # Agents are told to deliver in a comment, and the output then only says that they did.
        text = said[0] if said else output
        return Reply(text=text, answer=ending_json(text))
    detail = quoted(last.error or last.failure_reason or last.status)
    return Reply(problem=Problem(code="multica.run_failed", facts={"url": url, "detail": detail}))


def require_decision(role: Role[Any], reply: Reply) -> Reply:
    """Fail a review that holds no decision.

    An objection in prose, or in JSON of another shape, must not count as a pass.
    """
    if role is not REVIEWER or reply.problem:
        return reply
    with contextlib.suppress(ValidationError):
        if REVIEWER.answer.model_validate(reply.answer).model_fields_set & {"decision", "findings"}:
            return reply
    return Reply(problem=Problem(code="multica.no_review"))


def last_dispatch(run: ActiveRun, *where: Any) -> Dispatch | None:
    rows = select(Dispatch).join(CallRecord).where(Dispatch.task_id == run.task.id, *where)
    with run.db.read() as session:
        return session.scalar(rows.order_by(Dispatch.call_id.desc()).limit(1))


def _under_way(run: ActiveRun, name: str) -> Dispatch | None:
    return last_dispatch(run, CallRecord.run_id == run.id, CallRecord.name == name, Dispatch.open)


async def _begin(run: ActiveRun, role: Role[Any], name: str) -> Dispatch:
    """Store the call before anything is sent, so that after a crash its key finds what was."""
    if not last_dispatch(run, CallRecord.run_id == run.id):
        await check_ready(run, [role.name])
    # An earlier run's issue may exist although its answer never came. No second until that is known.
    if lost := last_dispatch(run, Dispatch.open, Dispatch.issue.is_(None), CallRecord.run_id != run.id):
        with as_problem():
            await stop_agent(run.worker, lost)
    row = Dispatch(task_id=run.task.id, key=f"octo-code-{run.task.name}-{uuid.uuid4().hex[:12]}")
    if role.writes and (
        last := last_dispatch(run, CallRecord.role == role.name, Dispatch.issue.is_not(None))
    ):
        row.issue, row.url, row.last_pull = last.issue, last.url, last.last_pull
        row.seen, row.status = last.seen, last.status
    elif role.writes:
        row.last_pull = max((each.number for each in await run.forge.open_pulls()), default=0)
    with run.write() as session:
        left = left_of_allowance(session, run)
        row.call = open_call(session, run, name, role.name, left, least=budget.CENT)
        session.add(row)
    return row


async def _description(run: ActiveRun, role: Role[Any], prompt: str, commit: str) -> str:
    spec = await run.spec()
    text = prompts.render(
        "multica/issue.md",
        task=run.task,
        url=run.repo.url,
        commit=commit,
        writes=role.writes,
        prompt=prompt,
        load_bearing=within_budget([rule for rule in spec.rules if rule.load_bearing]) if spec else [],
        operator=getattr(run.config.agents, role.name).prompt,
        schema=role.schema,
    )
    return f"{escape(redact(text))}\nnotify-target: {', '.join(await notify_targets(run))}"


async def _submit(run: ActiveRun, client: Multica, row: Dispatch, text: str) -> Dispatch:
    """Start one run of the agent, with a new issue or a comment on the coder's existing one."""
    settings, issue, url = run.config.multica, row.issue, row.url
    assert settings and client.workspace
    with run.db.read() as session:
        row = session.get_one(Dispatch, row.call_id)
    if row.earlier_runs is None:
        earlier = [each.id for each in await client.runs(issue)] if issue else []
        with run.write() as session:
            row = session.get_one(Dispatch, row.call_id)
            row.earlier_runs, row.call.priced = earlier, False
    if issue:
        if (await client.issue(issue)).category == "cancelled":
            await client.set_status(issue, "in_progress")
        await client.instruct(issue, text, key=row.key)
    else:
        [agent] = await find_agents(run.services, client, [row.call.role])
        title = f"{row.call.role}: {run.task.title[:MAX_TITLE]}"
        made = await client.open_issue(title, text, key=row.key, agent=agent)
        page = f"{(settings.web_url or '').rstrip('/')}/{client.workspace.slug}/issues/{made.id}"
        issue, url = made.id, page if settings.web_url else made.identifier
    with run.write() as session:
        row = session.get_one(Dispatch, row.call_id)
        row.issue, row.url, row.handed_over = issue, url, True
    return row


def _start_over(run: ActiveRun, row: Dispatch) -> Dispatch:
    """After the issue was deleted: stop if this call was at work there, else have it open a new one."""
    with run.write() as session:
        forget_issue(session, row)
        row = session.get_one(Dispatch, row.call_id)
        row.open, row.earlier_runs = not row.handed_over, None
    if row.handed_over:
        raise Stop("multica.deleted", url=row.url)
    return row


async def _poll(run: ActiveRun, client: Multica, row: Dispatch) -> tuple[list[AgentRun], list[Comment], bool]:
    """The call's runs, what the agent said in them, and whether any run on the issue is under way."""
    assert row.issue
    # The runs first: whatever an ended one said is then among the comments.
    every = await client.runs(row.issue)
    issue, comments = await client.issue(row.issue), await client.comments(row.issue)
    runs = own_runs(row, every, comments)
    ours = [None, *(each.id for each in runs)]
    said = [
        c for c in comments if c.author_type == "agent" and c.type != "system" and c.source_task_id in ours
    ]
    name = run.config.agents.in_multica[row.call.role]
    run.note("multica.working", agent=name, url=row.url, status=runs[0].status if runs else "queued")
    cap = getattr(run.config.agents, row.call.role).usd
    with run.write() as session:
        relay(session, run.row, session.get_one(Dispatch, row.call_id), name, issue, said)
        record_cost(call := session.get_one(CallRecord, row.call_id), runs)
        left = left_of_allowance(session, run)
    if not all(each.ended for each in runs):
        if issue.category == "cancelled":
            raise Stop("cancelled", by=f"multica ({issue.identifier})")
        if left < 0:
            raise Stop("over_budget")
        if cap and call.usd > cap:
            raise Stop("over_role_cap", role=call.role, usd=cap)
    return runs, said, not all(each.ended for each in every)


async def _close(
    run: ActiveRun,
    client: Multica,
    row: Dispatch,
    runs: Sequence[AgentRun],
    said: Sequence[Comment],
    reply: Reply,
) -> Reply:
    assert row.issue
    pulls = [each.result.pr_url for each in runs if each.result and each.result.pr_url]
    if row.call.role == "coder" and not (pulls or reply.problem):
        # Both of those are empty unless the workspace has connected its forge.
        texts = [reply.text, *(each.result.output or "" for each in runs if each.result)]
        texts += [each.content for each in reversed(said)]
        pulls = await client.open_pulls(row.issue) or named_pulls(texts, run.repo, row.last_pull)
    with run.write() as session:
        row = session.get_one(Dispatch, row.call_id)
        row.open, row.pulls, row.call.reply = False, pulls, reply.model_dump(mode="json")
    return reply


def named_pulls(texts: Sequence[str], repo: Repo, last_pull: int) -> list[str]:
    """The repo's PRs that an agent names by URL or number, those that it may have opened first."""
    links = (link for text in texts for link in linked(text, repo.url, repo.forge))
    numbers = dict.fromkeys(number for kind, number in links if kind == "pull")
    return [f"PR {number}" for number in sorted(numbers, key=lambda number: number <= last_pull)]


async def _pause(run: ActiveRun, row: Dispatch) -> None:
    """Wait until it is time to look again, or the webhook says so."""
    assert run.config.multica
    until = time.monotonic() + run.config.multica.poll_seconds
    while time.monotonic() < until:
        await asyncio.sleep(CHECK_SECONDS)
        with run.db.read() as session:
            if session.scalar(select(Dispatch.nudged).where(Dispatch.call_id == row.call_id)):
                break
    with run.write() as session:
        session.get_one(Dispatch, row.call_id).nudged = False


def nudge(session: Session, issue: str) -> None:
    """End the pause of each call that waits for this issue."""
    session.execute(update(Dispatch).where(Dispatch.issue == issue, Dispatch.open).values(nudged=True))
