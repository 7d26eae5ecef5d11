"""Carrying out the stored forge actions: in order for each repo, and with one answer each.

They are no runs, so they wait for no slot or budget, and leave a task's result as it is.
"""

import asyncio
import time
from dataclasses import dataclass

import structlog
from sqlalchemy import delete, select

from bot.change.housekeeping import ACTIONS, Action
from bot.change.preflight import no_access
from bot.domain.problems import Stop
from bot.forges import ForgeError
from bot.runtime.worker import Worker
from bot.store import outbox
from bot.store.database import is_outage
from bot.store.tables import ForgeAction, Run, State

log = structlog.get_logger()

MAX_TRIES = 5
# A terminal carries out its own actions at once. One that is older was left by a terminal that died.
ABANDONED_SECONDS = 3600


@dataclass(frozen=True)
class ActionResult:
    text: str
    is_done: bool = False


async def keep_acting(worker: Worker) -> None:
    """Carry out actions as they come, on the leading server. A slow forge holds up only its own repo."""
    under_way: dict[str, asyncio.Task[ActionResult]] = {}
    with worker.db.watch(lambda row: isinstance(row, ForgeAction)) as changes:
        async with asyncio.TaskGroup() as group:
            while True:
                for row in due_actions(worker):
                    if row.repo not in under_way or under_way[row.repo].done():
                        under_way[row.repo] = group.create_task(perform(worker, row))
                await changes.wait(1)


async def act_for(worker: Worker, place: str) -> list[ActionResult]:
    """Carry out what a terminal has asked for, and give the answers."""
    return [await perform(worker, row) for row in _stored(worker) if row.request.asker.place == place]


def due_actions(worker: Worker) -> list[ForgeAction]:
    """List the servers' actions, oldest first, except for tasks whose publishing would undo them."""
    if not (rows := _stored(worker)):
        return []
    with worker.db.write() as session:
        publishing = set(session.scalars(select(Run.task_id).where(Run.state == State.RUNNING, Run.sealed)))
        terminals = [row for row in rows if row.request.asker.via == "terminal"]
        abandoned = [row.id for row in terminals if row.created_at < time.time() - ABANDONED_SECONDS]
        session.execute(delete(ForgeAction).where(ForgeAction.id.in_(abandoned)))
    return [row for row in rows if row not in terminals and row.task_id not in publishing]


async def perform(worker: Worker, row: ForgeAction) -> ActionResult:
    """Do one action, and store its answer in the transaction that removes it."""
    mine, asker = ForgeAction.key == row.key, row.request.asker
    with worker.db.write() as session:
        if not (fresh := session.scalar(select(ForgeAction).where(mine))):
            return ActionResult("")
        fresh.tries += 1
    answer = await _outcome(Action(worker, fresh))
    with worker.db.write() as session:
        if done := session.scalar(select(ForgeAction).where(mine)):
            session.delete(done)
        task = row.task if row.task and row.task.repo == row.repo else None
        outbox.post(
            session, f"action:{row.key}", asker.place, asker.address + answer.text, task=task, mention=asker
        )
    return answer


async def _outcome(action: Action) -> ActionResult:
    row = action.row
    try:
        if row.tries > MAX_TRIES:
            raise Stop("internal", kind=row.kind)
        if not action.worker.rights.may_use(action.asker, action.repo):
            raise no_access(action.asker)
        return ActionResult(await ACTIONS[row.kind](action), is_done=True)
    except Stop as stop:
        return ActionResult(action.text("failed", why=stop.problem.text(row.request.language)))
    except ForgeError as error:
        key = "unconfirmed" if error.kind == "unavailable" else "failed"
        return ActionResult(action.text(key, why=str(error)))
    except Exception as error:
        if is_outage(error):
            raise
        log.exception("a forge action failed", kind=row.kind)
        why = Stop("internal", kind=type(error).__name__).problem.text(row.request.language)
        return ActionResult(action.text("unconfirmed", why=why))


def _stored(worker: Worker) -> list[ForgeAction]:
    with worker.db.read() as session:
        return list(session.scalars(select(ForgeAction).order_by(ForgeAction.id)))
