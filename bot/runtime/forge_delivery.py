"""Sending the outbox's messages for issues and pull requests, as comments: in order for each, and once."""

import re
import time

import structlog
from sqlalchemy import func, select

from bot.domain.chat import FORGE_PREFIX, ForgePlace
from bot.domain.problems import Stop
from bot.forges import Forge, ForgeError, fenced, sanitize
from bot.runtime.visibility import at_place
from bot.runtime.worker import Worker
from bot.store import outbox
from bot.store.tables import Outgoing, Task

log = structlog.get_logger()

RETRY_SECONDS = 60
GIVE_UP_SECONDS = 86400


async def keep_commenting(worker: Worker) -> None:
    """Send comments as they come, on the leading server. A slow forge holds up no chat."""
    with worker.db.watch(
        lambda row: isinstance(row, Outgoing) and bool(ForgePlace.of(row.target))
    ) as changes:
        while True:
            await send_comments(worker)
            await changes.wait(2)


async def send_comments(worker: Worker) -> None:
    while message := _next(worker):
        try:
            await _send(worker, message)
        except (ForgeError, Stop) as error:
            log.warning("comment failed", target=message.target, error=str(error))
            _failed(worker, message, error)
        else:
            with worker.db.write() as session:
                row = session.get_one(Outgoing, message.id)
                row.message_id, row.sent_at, row.due_at, row.error = row.key, time.time(), None, None


def _next(worker: Worker) -> Outgoing | None:
    pending = (Outgoing.due_at.is_not(None), Outgoing.target.startswith(FORGE_PREFIX))
    firsts = select(func.min(Outgoing.id)).where(*pending).group_by(Outgoing.target)
    due = select(Outgoing).where(Outgoing.id.in_(firsts), Outgoing.due_at <= time.time())
    with worker.db.read() as session:
        return session.scalar(due.order_by(Outgoing.id).limit(1))


async def _send(worker: Worker, message: Outgoing) -> None:
    place = ForgePlace.of(message.target)
    # A run's progress is posted when it begins, and not edited.
    if not place or message.message_id:
        return
    with worker.db.read() as session:
        belongs = session.scalar(select(Task.id).where(Task.id == message.task_id, at_place(place)))
    if not (repo := worker.config.repos.get(place.repo)) or (message.task_id and not belongs):
        raise Stop("not_allowlisted", repo=place.repo)
    forge = worker.services.forge(repo)
    text = await _as_comment(worker, forge, message)
    # With the time, because run numbers start again in a new database.
    key = f"{message.key}@{message.created_at:.3f}"
    await forge.comment(place.number, text, key=key, on_issue=not place.is_pull)


async def _as_comment(worker: Worker, forge: Forge, message: Outgoing) -> str:
    """Disarm the text, all but its links into this repo. Its hints name the bot as the forge knows it."""
    if message.file_name and not message.file_name.endswith(".md"):
        return fenced(message.text)
    text, home = sanitize(message.text), re.escape(forge.url.removesuffix(".git"))
    for link in re.findall(rf"{home}(?:/-)?/\w+/\d+", message.text):
        text = text.replace(sanitize(link), link)
    name, login = worker.me.name if worker.me else "octo-code", (await forge.login()).removesuffix("[bot]")
    return text.replace(sanitize(f"@{name} "), f"@{login} ")


def _failed(worker: Worker, message: Outgoing, error: ForgeError | Stop) -> None:
    """Try again after an outage. An answer that can't be posted goes to its reader by DM."""
    may_pass = isinstance(error, ForgeError) and error.kind in ("unavailable", "login")
    with worker.db.write() as session:
        row = session.get_one(Outgoing, message.id)
        row.error, row.due_at = str(error), time.time() + RETRY_SECONDS
        if not may_pass or time.time() - row.created_at > GIVE_UP_SECONDS:
            row.due_at = None
            if row.mention_uid:
                task, target = (
                    session.get(Task, row.task_id) if row.task_id else None,
                    f"dm:{row.mention_uid}",
                )
                outbox.post(session, f"{row.key}:{target}", target, row.text, task=task)
