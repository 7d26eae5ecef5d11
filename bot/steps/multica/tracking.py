"""Mirroring a run in multica, with notes that start nothing. No failure here reaches the run."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

import structlog

import prompts
from bot.logs import redact
from bot.multica import MulticaError, defused
from bot.problems import Stop
from bot.runs.outcome import Outcome, Result
from bot.runs.report import result_text, targets_of
from bot.runs.tables import Call, Dispatch, Mark
from bot.steps.active import ActiveRun
from bot.steps.multica.account import sign_in
from bot.steps.multica.dispatch import MAX_TITLE, last_dispatch

log = structlog.get_logger()

PATIENCE_SECONDS = 10
MAX_REQUEST = 4000


async def open_mirror(run: ActiveRun) -> None:
    """An issue with no assignee, so that no agent takes it up."""
    if not (run.config.multica and run.config.multica.track) or _mirror(run):
        return
    async with _at_best(run):
        client, asked = await sign_in(run.services, run.row.requester), run.row.request.text[:MAX_REQUEST]
        text = defused(redact(prompts.render("multica/mirror.md", run=run.row, asked=asked)))
        text += f"\nnotify-target: {', '.join(targets_of(run.config, run.row))}"
        key = f"octo-code-{run.task.name}-{run.id}-{run.row.created_at:.0f}"
        issue = await client.open_issue(run.task.title[:MAX_TITLE], text, key=key, agent=None)
        with run.write() as session:
            session.merge(Mark(name=f"multica:run:{run.id}", facts={"issue": issue.id}))


async def note_result(run: ActiveRun) -> None:
    """On the run's mirror, and on the coder's issue, whose agent's own word is not the verdict."""
    mirror, result = _mirror(run), run.row.result
    coded = last_dispatch(run, Call.role == "coder", Dispatch.issue.is_not(None))
    if not (result and (issue := mirror or (coded and coded.issue))):
        return
    async with _at_best(run):
        client = await sign_in(run.services, run.row.requester)
        with run.db.read() as session:
            text = redact(result_text(session, run.row))
        await client.note(issue, text, key=f"octo-code-{run.task.name}-{run.id}")
        if mirror:
            await client.set_status(mirror, status_of(result))


def status_of(result: Result) -> str:
    if result.outcome is Outcome.SUCCEEDED:
        return "in_review" if result.delivery else "done"
    return "cancelled" if result.outcome is Outcome.ABORTED else "blocked"


def _mirror(run: ActiveRun) -> str | None:
    with run.db.read() as session:
        mark = session.get(Mark, f"multica:run:{run.id}")
    return mark.facts["issue"] if mark and mark.facts else None


@contextlib.asynccontextmanager
async def _at_best(run: ActiveRun) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            yield
    except (MulticaError, Stop, TimeoutError) as error:
        log.warning("multica not updated", run=run.id, problem=str(error))
        if not run.row.result:
            run.remark("multica.not_tracked")
