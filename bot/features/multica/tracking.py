"""Mirroring a run in multica, with notes that start nothing. No failure here reaches the run."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

import structlog
from sqlalchemy import delete, select

import prompts
from bot.config.logs import redact
from bot.domain.outcome import Outcome, Result
from bot.domain.problems import Stop
from bot.features.multica.account import sign_in
from bot.features.multica.api.client import MulticaError
from bot.features.multica.api.text import escape
from bot.features.multica.dispatch import MAX_TITLE, last_dispatch
from bot.features.multica.tables import Dispatch
from bot.runtime.active import ActiveRun
from bot.runtime.worker import Worker
from bot.store.report import result_text, targets_of
from bot.store.tables import CallRecord, KeyValue, Run, State

log = structlog.get_logger()

TIMEOUT_SECONDS = 10
MAX_REQUEST = 4000
DUE = "multica:due:"  # the marks of runs whose mirror still lacks the result


async def open_mirror(run: ActiveRun) -> None:
    """Open an issue for the run. It has no assignee, so that no agent takes it up."""
    if not (run.config.multica and run.config.multica.track) or _mirror(run):
        return
    async with _best_effort(run):
        client, asked = await sign_in(run.services, run.row.requester), run.row.request.text[:MAX_REQUEST]
        text = escape(redact(prompts.render("multica/mirror.md", run=run.row, asked=asked)))
        text += f"\nnotify-target: {', '.join(targets_of(run.config, run.row))}"
        key = f"octo-code-{run.task.name}-{run.id}-{run.row.created_at:.0f}"
        issue = await client.open_issue(run.task.title[:MAX_TITLE], text, key=key, agent=None)
        with run.write() as session:
            session.merge(KeyValue(name=f"multica:run:{run.id}", facts={"issue": issue.id}))
            session.merge(KeyValue(name=f"{DUE}{run.id}"))


async def note_result(run: ActiveRun) -> None:
    """Post the result on the run's mirror, or on the coder's issue: its agent's word is no verdict."""
    mirror, result = _mirror(run), run.row.result
    coded = last_dispatch(run, CallRecord.role == "coder", Dispatch.issue.is_not(None))
    if not (result and (issue := mirror or (coded and coded.issue))):
        return
    async with _best_effort(run):
        client = await sign_in(run.services, run.row.requester)
        with run.db.read() as session:
            text = redact(result_text(session, run.row))
        await client.note(issue, text, key=f"octo-code-{run.task.name}-{run.id}")
        if mirror:
            await client.set_status(mirror, status_of(result))
            _clear_due(run)


async def note_missed_results(worker: Worker) -> None:
    """Note the results of runs that ended with no last step, as when a wait expires, or during an outage."""
    with worker.db.read() as session:
        due = session.scalars(select(KeyValue.name).where(KeyValue.name.startswith(DUE)))
        numbers = [int(name.removeprefix(DUE)) for name in due]
        ended = session.scalars(select(Run).where(Run.id.in_(numbers), Run.state == State.ENDED)).all()
    for run in ended:
        await note_result(ActiveRun(worker, run.id, run.leg, run.fence))


def _clear_due(run: ActiveRun) -> None:
    with run.db.write() as session:
        session.execute(delete(KeyValue).where(KeyValue.name == f"{DUE}{run.id}"))


def status_of(result: Result) -> str:
    if result.outcome is Outcome.SUCCEEDED:
        return "in_review" if result.delivery else "done"
    return "cancelled" if result.outcome is Outcome.ABORTED else "blocked"


def _mirror(run: ActiveRun) -> str | None:
    with run.db.read() as session:
        mark = session.get(KeyValue, f"multica:run:{run.id}")
    return mark.facts["issue"] if mark and mark.facts else None


@contextlib.asynccontextmanager
async def _best_effort(run: ActiveRun) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            yield
    except (MulticaError, Stop, TimeoutError) as error:
        log.warning("multica not updated", run=run.id, problem=str(error))
        if isinstance(error, MulticaError) and error.issue_is_gone:
            _clear_due(run)
        if not run.row.result:
            run.remark("multica.not_tracked")
