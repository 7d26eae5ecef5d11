"""Stopping the agents of a run that is over."""

from collections.abc import Sequence

import structlog
from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from bot.domain.problems import Stop
from bot.features.multica.account import sign_in
from bot.features.multica.api.client import MulticaError
from bot.features.multica.api.shapes import AgentRun, Comment
from bot.features.multica.tables import Dispatch
from bot.runtime.worker import Worker
from bot.store.progress import remark
from bot.store.tables import CallRecord, Run, State

log = structlog.get_logger()


async def stop_agents(worker: Worker, runs: ColumnElement[bool]) -> None:
    """Stop these runs' agents. One that can't be stopped now is reported, and tried again."""
    with worker.db.read() as session:
        rows = session.scalars(select(Dispatch).join(CallRecord).join(Run).where(Dispatch.open, runs)).all()
    for row in rows:
        try:
            await stop_agent(worker, row)
        except (MulticaError, Stop) as error:
            if isinstance(error, MulticaError) and error.issue_is_gone:
                with worker.db.write() as session:
                    forget_issue(session, row)
                    session.get_one(Dispatch, row.call_id).open = False
                continue
            log.warning("multica agent not stopped", key=row.key, problem=str(error))
            with worker.db.write() as session:
                assert row.call.run_id
                remark(session, row.call.run_id, "multica.not_stopped", url=row.url or row.key)
                if isinstance(error, MulticaError) and error.status == 404:
                    session.get_one(Dispatch, row.call_id).open = False


async def stop_agents_of_ended_runs(worker: Worker) -> None:
    """Stop the agents of runs that ended during an outage, or whose terminal was closed."""
    await stop_agents(worker, Run.state == State.ENDED)


async def stop_agent(worker: Worker, row: Dispatch) -> None:
    client, runs = await sign_in(worker.services, row.call.requester), []
    # The issue may have been made although its answer never came.
    found = None if row.issue else await client.find_issue(row.key)
    issue = found.id if found else row.issue
    with worker.db.read() as session:
        later = select(Dispatch).where(Dispatch.issue == issue, Dispatch.call_id > row.call_id)
        successor = session.scalar(later.order_by(Dispatch.call_id).limit(1))
    if issue and row.earlier_runs is not None:
        every, comments = await client.runs(issue), await client.comments(issue)
        taken_over = own_runs(successor, every, comments) if successor else []
        runs = [each for each in own_runs(row, every, comments) if each not in taken_over]
        runs = [each if each.ended else await client.cancel(issue, each.id) for each in runs]
    with worker.db.write() as session:
        row = session.get_one(Dispatch, row.call_id)
        row.open = False
        if found:
            row.issue, row.url = found.id, found.identifier
        record_cost(row.call, runs)


def own_runs(row: Dispatch, runs: Sequence[AgentRun], comments: Sequence[Comment]) -> list[AgentRun]:
    """The run that this call started or was merged into, and its retries, newest first.

    Teammates start runs on the issue too, with each comment of theirs.
    """
    new = [each for each in reversed(runs) if each.id not in (row.earlier_runs or [])]
    if asked := next((each.id for each in comments if each.content.startswith(f"[{row.key}]")), None):
        first = [r for r in runs if asked in (r.trigger_comment_id, *(r.coalesced_comment_ids or []))]
        # For a server that doesn't say what started a run.
        first = first or [each for each in new if not (each.trigger_comment_id or each.parent_task_id)][:1]
    else:
        # The issue itself started it, whatever comments were merged into it since.
        first = new[:1] if row.earlier_runs == [] else []
    own = {each.id for each in first}
    for each in reversed(runs):
        own |= {each.id} if each.parent_task_id in own else set()
    return [each for each in runs if each.id in own]


def forget_issue(session: Session, row: Dispatch) -> None:
    """Forget an issue that was deleted, so that the task's next call opens a new one."""
    on_it = (Dispatch.task_id == row.task_id, Dispatch.issue == row.issue)
    session.execute(update(Dispatch).where(*on_it).values(issue=None))


def record_cost(call: CallRecord, runs: Sequence[AgentRun]) -> None:
    call.usd, call.priced = sum(each.usd for each in runs), all(each.priced for each in runs)
