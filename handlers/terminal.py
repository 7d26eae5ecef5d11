"""One request from a terminal, through the same intake and flow as one from chat."""

import asyncio
import contextlib
import os
import pwd
import signal
import time
import uuid
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.config import Repo
from bot.flows import durable
from bot.flows.dispatch import dispatch, sweep
from bot.loops.following import goes_on
from bot.presence import worker_folder
from bot.runs.progress import describe, events_of
from bot.runs.report import summary_json
from bot.runs.request import Asker, Request
from bot.runs.tables import Event, Outgoing, Run, State
from bot.runs.tasks import cancel_task
from bot.services import Setting, open_services
from bot.worker import Worker, open_worker
from bot.workspace.folders import remove_folder
from handlers.chat.router import respond
from handlers.chat.turn import Turn


@dataclass(frozen=True)
class Answer:
    text: str
    run: dict[str, Any] | None = None
    wants_doctor: bool = False


@dataclass(frozen=True)
class Terminal:
    worker: Worker
    show: Callable[[str], None]

    async def ask(self, text: str, own_repo: tuple[str, Repo] | None = None) -> Answer:
        asker = terminal_asker(key := uuid.uuid4().hex)
        with self.worker.db.write() as session:
            turn = Turn(
                self.worker,
                session,
                key,
                Request(asker=asker, text=text, sent_at=time.time()),
                own_repo=own_repo,
            )
            if respond(turn):
                return Answer("", wants_doctor=True)
        with self.worker.db.read() as session:
            said = session.scalar(select(Outgoing.text).where(Outgoing.key == f"reply:{key}")) or ""
        if not turn.run:
            return Answer(said)
        if said:
            self.show(said)
        return await self.follow(turn.run)

    async def follow(self, run: Run) -> Answer:
        """Carry out a run until it ends or waits for a person."""

        def cancel() -> None:
            with self.worker.db.write() as session:
                cancel_task(session, self.worker.config, run.task_id, _user())

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, cancel)
        self.show(f"👀 {run.task.name} · {run.task.repo} · {run.task.title}")
        dispatcher, seen = asyncio.create_task(dispatch(self.worker)), 0
        try:
            with self.worker.db.watch(lambda row: isinstance(row, Event)) as changes:
                while True:
                    with self.worker.db.read() as session:
                        run = session.get_one(Run, run.id)
                        for event in events_of(session, run.id, after=seen):
                            seen = event.id
                            if event.kind not in ("ended", "remark"):
                                indent = "     " if event.kind == "tool" else "   "
                                self.show(indent + describe(event, run.request.language))
                        if run.state in (State.ENDED, State.WAITING) and not goes_on(session, run):
                            return _answer(session, run)
                    if dispatcher.done():
                        dispatcher.result()
                    await changes.wait(0.5)
        finally:
            dispatcher.cancel()


@contextlib.asynccontextmanager
async def open_terminal(setting: Setting, show: Callable[[str], None]) -> AsyncIterator[Terminal]:
    """It shares tasks, caps and budgets with `serve`. Its workflow log is its own, and ends with it."""
    async with open_services(setting) as services:
        async with open_worker(services, "terminal") as worker:
            (folder := worker_folder(setting.data, worker.name)).mkdir(parents=True, exist_ok=True)
            await sweep(worker)
            async with durable.launch(worker, f"sqlite:///{folder}/workflows.db"):
                yield Terminal(worker, show)
        await remove_folder(folder)


def terminal_asker(key: str) -> Asker:
    return Asker(uid=f"terminal:{_user()}", name=_user(), place=f"terminal:{key}", via="terminal")


def _answer(session: Session, run: Run) -> Answer:
    summary = summary_json(session, run)
    if not run.result:
        attached = session.scalar(
            select(Outgoing.text).where(Outgoing.key == f"wait:{run.id}:{run.leg}:file")
        )
        summary["message"] = session.scalar(
            select(Outgoing.text).where(Outgoing.key == f"wait:{run.id}:{run.leg}")
        )
    return Answer(
        "\n\n".join(filter(None, [summary["message"], run.result.report if run.result else attached])),
        summary,
    )


def _user() -> str:
    with contextlib.suppress(KeyError):
        return pwd.getpwuid(os.getuid()).pw_name
    return str(os.getuid())
