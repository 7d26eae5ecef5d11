"""One request from a terminal, through the same intake and flow as one from chat."""

import asyncio
import contextlib
import os
import pwd
import re
import signal
import tempfile
import time
import uuid
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy.orm import Session

import prompts
from bot.app.dispatcher.reading import read_message
from bot.app.operations import execute
from bot.app.scheduler import schedule_runs, sweep
from bot.change.actions import act_for
from bot.change.contract.folder import keep_current, task_named_in
from bot.change.contract.records import contract_of, keep_ledger, ledger_of, standing_ledger
from bot.change.contract.terms import Terms
from bot.config import Repo
from bot.config.logs import masked
from bot.domain.kinds import Cause, TaskKind
from bot.domain.problems import Stop
from bot.domain.request import Asker, Request
from bot.runtime import workflows
from bot.runtime.feature import feature_of
from bot.runtime.operation import Actor, Caller
from bot.runtime.presence import worker_folder
from bot.runtime.services import Startup, open_services
from bot.runtime.summary import summary_json
from bot.runtime.worker import Worker, open_worker
from bot.store import outbox
from bot.store.progress import describe, events_of
from bot.store.screenshots import screenshots_of
from bot.store.tables import Event, Run, State, Task
from bot.store.tasks import cancel_task, instructions_of, open_runs
from bot.understanding import understand
from bot.understanding.title import change_type_of, title_of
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
            said = _posted(session, f"reply:{turn.key}") or ""
        answer = await _after_actions(self.worker, turn.asker, Answer(said, is_done=turn.is_done))
        if not turn.run:
            return answer
        if answer.text:
            self.show(answer.text)
        return await self.follow(turn.run)

    async def start(self, text: str, own_repo: tuple[str, Repo]) -> Answer:
        """Start a change that needs no reading, because a command has worded it."""
        with self.worker.db.write() as session:
            turn = self._turn(session, text, own_repo)
            turn.execute("start", {"repo": own_repo[0], "text": text, "title": title_of(text)})
        assert turn.run
        return await self.follow(turn.run)

    async def prepare(self, own_repo: tuple[str, Repo]) -> Answer:
        """Prepare a repo as a task, so that what the `setup` role costs is in the ledger and the budgets."""
        with self.worker.db.write() as session:
            turn = self._turn(session, "", own_repo)
            run = turn.queue(
                turn.open_task(TaskKind.PREPARE, own_repo[0], "prepare", "chore"), Cause.REQUEST, ""
            )
        return await self.follow(run)

    async def run_contract(self, folder: Path, terms: Terms, own_repo: tuple[str, Repo]) -> Answer:
        """Carry out a person's own contract. If a task has begun it, that task goes on."""
        (name, repo), goal = own_repo, terms.goal
        with self.worker.db.write() as session:
            turn, begun = self._turn(session, goal, own_repo), _begun(session, folder, repo)
            task = begun or turn.open_task(TaskKind.CHANGE, name, title_of(goal), change_type_of(goal))
            task.own_repo, task.least_tier = repo, "full"
            ledger = ledger_of(session, task.id)
            is_new = ledger.given != terms
            run = turn.queue(task, Cause.RETRY if begun else Cause.REQUEST, goal if is_new else "")
            if is_new:
                ledger.given, ledger.folder = terms, str(folder)
                ledger.given_with = instructions_of(session, run)[-1].id
                keep_ledger(session, task.id, ledger)
        return await self.follow(run)

    def _turn(self, session: Session, text: str, own_repo: tuple[str, Repo] | None) -> Turn:
        key = uuid.uuid4().hex
        request = Request(asker=terminal_asker(key), text=text, sent_at=time.time())
        return Turn(self.worker, session, key, request, own_repo=own_repo)

    def _keep_contract_current(self, session: Session, run: Run) -> None:
        if folder := standing_ledger(session, run).folder:
            try:
                keep_current(Path(folder), contract_of(session, self.worker.config, run.task))
            except OSError as error:
                self.show(str(Stop("contract.unwritable", folder=folder, why=error.strerror)))

    async def follow(self, run: Run) -> Answer:
        """Carry out a run until it ends or waits for a person."""

        def cancel() -> None:
            with self.worker.db.write() as session:
                cancel_task(session, self.worker.config, run.task_id, _user())

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, cancel)
        self.show(f"👀 {run.task.name} · {run.task.repo} · {run.task.title}")
        scheduler, seen = asyncio.create_task(schedule_runs(self.worker)), 0
        try:
            with self.worker.db.watch(lambda row: isinstance(row, Event)) as changes:
                while True:
                    with self.worker.db.read() as session:
                        run = session.get_one(Run, run.id)
                        events = events_of(session, run.id, after=seen)
                        has_stopped = run.state in (State.ENDED, State.WAITING)
                        is_over = has_stopped and not feature_of(run.task).goes_on(session, run)
                        if is_over or any(event.kind != "tool" for event in events):
                            self._keep_contract_current(session, run)
                        for event in events:
                            seen = event.id
                            if event.kind not in ("ended", "remark"):
                                indent = "     " if event.kind == "tool" else "   "
                                self.show(indent + describe(event, run.request.language))
                        if is_over:
                            return _answer(session, run)
                    if scheduler.done():
                        scheduler.result()
                    await changes.wait(0.5)
        finally:
            scheduler.cancel()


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
            run = session.get_one(Run, receipt["runId"]) if "runId" in receipt else None
        if "warning" in receipt:
            show(receipt["warning"])
        if not run:
            return await _after_actions(worker, asker, Answer(receipt["text"], is_done=True))
        async with _running_workflows(worker):
            return await Terminal(worker, show).follow(run)


async def _after_actions(worker: Worker, asker: Asker, answer: Answer) -> Answer:
    """Carry out what a command left to do on the forge, and add that to its answer."""
    results = await act_for(worker, asker.place)
    text = "\n".join(filter(None, [answer.text, *(each.text for each in results)]))
    return Answer(text, is_done=answer.is_done and all(each.is_done for each in results))


def _begun(session: Session, folder: Path, repo: Repo) -> Task | None:
    """Find the task that state.json names, unless the folder is a copy or the work is for another repo."""
    number = re.fullmatch(r"T([0-9]{1,9})", task_named_in(folder) or "")
    task = session.get(Task, int(number[1])) if number else None
    if not (task and task.own_repo and task.own_repo.url == repo.url):
        return None
    if ledger_of(session, task.id).folder != str(folder):
        return None
    if open_runs(session, task.id):
        raise Stop("contract.under_way", task=task.name)
    return task


def terminal_asker(key: str) -> Asker:
    return Asker(uid=f"terminal:{_user()}", name=_user(), place=f"terminal:{key}", via="terminal")


def _answer(session: Session, run: Run) -> Answer:
    summary = summary_json(session, run)
    if not run.result:
        attached = _posted(session, f"wait:{run.id}:{run.leg}:file")
        summary["message"] = _posted(session, f"wait:{run.id}:{run.leg}")
    if pictures := _save_pictures(session, run):
        summary["pictures"] = pictures
    listed = "\n".join(f"{when.title()}: {path}" for when, path in pictures.items())
    parts = [summary["message"], listed, run.result.report if run.result else attached]
    return Answer("\n\n".join(filter(None, parts)), summary)


def _posted(session: Session, key: str) -> str | None:
    message = outbox.find(session, key)
    return message.text if message else None


def _save_pictures(session: Session, run: Run) -> dict[str, str]:
    """Write a demonstration's pictures to a folder that outlives the command, and give their paths."""
    if not (pictures := screenshots_of(session, run.result.verification if run.result else None)):
        return {}
    folder = Path(tempfile.mkdtemp(prefix=f"{run.task.name}-pictures-"))
    for when, picture in pictures.items():
        (folder / f"{when}.png").write_bytes(picture.content)
    return {when: str(folder / f"{when}.png") for when in pictures}


def _user() -> str:
    with contextlib.suppress(KeyError):
        return pwd.getpwuid(os.getuid()).pw_name
    return str(os.getuid())
