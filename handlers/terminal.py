"""One request from a terminal, through the same intake and flow as one from chat."""

import asyncio
import contextlib
import os
import pwd
import signal
import uuid
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from bot.config import Repo
from bot.flows import durable
from bot.flows.dispatch import dispatch, sweep
from bot.runs.progress import describe, events_of
from bot.runs.report import summary_json
from bot.runs.request import Asker, Request
from bot.runs.tables import Outgoing, Run, State
from bot.runs.tasks import cancel_task
from bot.services import Setting, open_services
from bot.worker import Worker, open_worker, worker_folder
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
        key, user = uuid.uuid4().hex, _user()
        asker = Asker(uid=f"terminal:{user}", name=user, place=f"terminal:{key}", via="terminal")
        with self.worker.db.write() as session:
            turn = Turn(self.worker, session, key, Request(asker=asker, text=text), own_repo=own_repo)
            if respond(turn):
                return Answer("", wants_doctor=True)
        run = await self._follow(turn.run, asker) if turn.run else None
        with self.worker.db.read() as session:
            said = select(Outgoing.text).where(
                Outgoing.target == asker.place, ~Outgoing.key.startswith("progress:")
            )
            texts = list(session.scalars(said.order_by(Outgoing.id)))
        if run and run["message"] and run["message"] not in texts:
            texts.append(run["message"])
        return Answer("\n\n".join(texts), run)

    async def _follow(self, run: Run, asker: Asker) -> dict[str, Any]:
        def cancel() -> None:
            with self.worker.db.write() as session:
                cancel_task(session, self.worker.config, run.task_id, asker.name)

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, cancel)
        self.show(f"👀 {run.task.name} · {run.task.repo} · {run.task.title}")
        dispatcher, seen = asyncio.create_task(dispatch(self.worker)), 0
        try:
            with self.worker.db.watch() as changes:
                while True:
                    with self.worker.db.read() as session:
                        run = session.get_one(Run, run.id)
                        for event in events_of(session, run.id, after=seen):
                            seen = event.id
                            if event.kind not in ("ended", "remark"):
                                indent = "     " if event.kind == "tool" else "   "
                                self.show(indent + describe(event, run.request.language))
                        if run.state in (State.ENDED, State.WAITING):
                            return summary_json(session, run)
                    if dispatcher.done():
                        dispatcher.result()
                    await changes.wait(0.5)
        finally:
            dispatcher.cancel()


@contextlib.asynccontextmanager
async def open_terminal(setting: Setting, show: Callable[[str], None]) -> AsyncIterator[Terminal]:
    """It shares tasks, caps and budgets with `serve`. Its workflow log is its own, and ends with it."""
    name = f"terminal-{uuid.uuid4().hex[:8]}"
    folder = worker_folder(setting.data, name)
    async with open_services(setting) as services:
        with open_worker(services, name) as worker:
            await sweep(worker)
            async with durable.launch(worker, folder / "workflows.db"):
                yield Terminal(worker, show)
    await remove_folder(folder)


def _user() -> str:
    with contextlib.suppress(KeyError):
        return pwd.getpwuid(os.getuid()).pw_name
    return str(os.getuid())
