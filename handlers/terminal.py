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
from pathlib import Path
from typing import Any

from sqlalchemy.orm import Session

import prompts
from bot.app.contracts import queue_contract
from bot.app.dispatcher.reading import read_message
from bot.app.operations import execute
from bot.app.scheduler import sweep
from bot.app.terminal_run import carry_out_here, task_id_of
from bot.change.actions import act_for
from bot.change.contract.terms import Terms
from bot.config import Repo
from bot.config.logs import masked
from bot.domain.kinds import Cause, TaskKind
from bot.domain.request import Asker, Request
from bot.runtime import workflows
from bot.runtime.operation import Actor, Caller
from bot.runtime.presence import worker_folder
from bot.runtime.services import Startup, open_services
from bot.runtime.worker import Worker, open_worker
from bot.store import outbox
from bot.store.tasks import cancel_task
from bot.understanding import understand
from bot.understanding.title import title_of
from bot.workspace.folders import remove_folder
from handlers.chat.router import respond, respond_to_reading
from handlers.chat.turn import Turn


@dataclass(frozen=True)
class Answer:
    text: str
    run: dict[str, Any] | None = None
    wants_doctor: bool = False
    is_done: bool = False  # it was a command that needs no run, and nothing was refused


@dataclass(frozen=True)
class Terminal:
    worker: Worker
    show: Callable[[str], None]

    async def ask(self, text: str, own_repo: tuple[str, Repo] | None = None) -> Answer:
        if text != (text := masked(text)):
            self.show(prompts.say("privacy.masked", understand(text[:2000], []).language, who=""))
        with self.worker.db.write() as session:
            turn = self._turn(session, text, own_repo)
            understood = respond(turn)
        if understood and understood.sure:
            return Answer("", wants_doctor=True)
        if understood:
            reading = await read_message(turn, understood)
            with self.worker.db.write() as session:
                respond_to_reading(turn := turn.within(session), understood, reading)
        with self.worker.db.read() as session:
            said = outbox.text_of(session, f"reply:{turn.key}") or ""
        answer = await _after_actions(self.worker, turn.asker, Answer(said, is_done=turn.is_done))
        if not turn.run:
            return answer
        if answer.text:
            self.show(answer.text)
        return await self.follow(turn.run.id)

    async def start(self, text: str, own_repo: tuple[str, Repo]) -> Answer:
        """Start a change that needs no reading, because a command has worded it."""
        with self.worker.db.write() as session:
            turn = self._turn(session, text, own_repo)
            turn.execute("start", {"repo": own_repo[0], "text": text, "title": title_of(text)})
        assert turn.run
        return await self.follow(turn.run.id)

    async def prepare(self, own_repo: tuple[str, Repo]) -> Answer:
        """Prepare a repo as a task, so that what the `setup` role costs is in the ledger and the budgets."""
        with self.worker.db.write() as session:
            turn = self._turn(session, "", own_repo)
            run = turn.queue(
                turn.open_task(TaskKind.PREPARE, own_repo[0], "prepare", "chore"), Cause.REQUEST, ""
            )
        return await self.follow(run.id)

    async def run_contract(self, folder: Path, terms: Terms, own_repo: tuple[str, Repo]) -> Answer:
        with self.worker.db.write() as session:
            run = queue_contract(self._turn(session, terms.goal, own_repo), folder, terms, *own_repo)
        return await self.follow(run.id)

    def _turn(self, session: Session, text: str, own_repo: tuple[str, Repo] | None) -> Turn:
        key = uuid.uuid4().hex
        request = Request(asker=terminal_asker(key), text=text, sent_at=time.time())
        return Turn(self.worker, session, key, request, own_repo=own_repo)

    async def follow(self, run_id: int) -> Answer:
        """Carry out a run until it ends or waits for a person. A signal cancels its task."""
        task_id = task_id_of(self.worker, run_id)

        def cancel() -> None:
            with self.worker.db.write() as session:
                cancel_task(session, self.worker.config, task_id, _user())

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, cancel)
        ending = await carry_out_here(self.worker, run_id, self.show)
        return Answer(ending.text, ending.summary)


@contextlib.asynccontextmanager
async def open_terminal(startup: Startup, show: Callable[[str], None]) -> AsyncIterator[Terminal]:
    """Start a terminal. It shares tasks, caps and budgets with `serve`, but has its own workflow log."""
    async with (
        open_services(startup) as services,
        open_worker(services, "terminal") as worker,
        _running_workflows(worker),
    ):
        yield Terminal(worker, show)


@contextlib.asynccontextmanager
async def _running_workflows(worker: Worker) -> AsyncIterator[None]:
    (folder := worker_folder(worker.services.data, worker.name)).mkdir(parents=True, exist_ok=True)
    await sweep(worker)
    async with workflows.launch_terminal(worker, f"sqlite:///{folder}/workflows.db"):
        yield
    await remove_folder(folder)


async def run_command(
    startup: Startup, show: Callable[[str], None], asker: Asker, name: str, payload: dict[str, Any]
) -> Answer:
    """Run a command of the table, and carry out the run that it starts, if any."""
    actor = Actor(asker, person=True, caller=Caller.TERMINAL)
    async with open_services(startup) as services, open_worker(services, "terminal") as worker:
        with worker.db.write() as session:
            receipt = execute(worker, session, actor, name, payload)
        if "warning" in receipt:
            show(receipt["warning"])
        if "runId" not in receipt:
            return await _after_actions(worker, asker, Answer(receipt["text"], is_done=True))
        async with _running_workflows(worker):
            return await Terminal(worker, show).follow(receipt["runId"])


async def _after_actions(worker: Worker, asker: Asker, answer: Answer) -> Answer:
    """Carry out what a command left to do on the forge, and add that to its answer."""
    results = await act_for(worker, asker.place)
    text = "\n".join(filter(None, [answer.text, *(each.text for each in results)]))
    return Answer(text, is_done=answer.is_done and all(each.is_done for each in results))


def terminal_asker(key: str) -> Asker:
    return Asker(uid=f"terminal:{_user()}", name=_user(), place=f"terminal:{key}", via="terminal")


def _user() -> str:
    with contextlib.suppress(KeyError):
        return pwd.getpwuid(os.getuid()).pw_name
    return str(os.getuid())
