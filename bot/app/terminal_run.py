"""Carrying out a run in a terminal's own process, and showing its progress."""

import asyncio
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy.orm import Session

from bot.app.scheduler import schedule_runs
from bot.change.contract.folder import keep_current
from bot.change.contract.records import contract_of, standing_ledger
from bot.domain.problems import Stop
from bot.runtime.feature import feature_of
from bot.runtime.summary import summary_json
from bot.runtime.worker import Worker
from bot.store import outbox
from bot.store.progress import describe, events_of
from bot.store.screenshots import screenshots_of
from bot.store.tables import Event, Run, State

Show = Callable[[str], None]


@dataclass(frozen=True)
class Ending:
    """What a run has to say when it ends or begins to wait."""

    text: str
    summary: dict[str, Any]


def task_id_of(worker: Worker, run_id: int) -> int:
    with worker.db.read() as session:
        return session.get_one(Run, run_id).task_id


async def carry_out_here(worker: Worker, run_id: int, show: Show) -> Ending:
    """Carry out a run until it ends or waits for a person."""
    with worker.db.read() as session:
        task = session.get_one(Run, run_id).task
    show(f"👀 {task.name} · {task.repo} · {task.title}")
    scheduler, seen = asyncio.create_task(schedule_runs(worker)), 0
    try:
        with worker.db.watch(lambda row: isinstance(row, Event)) as changes:
            while True:
                with worker.db.read() as session:
                    run = session.get_one(Run, run_id)
                    events = events_of(session, run.id, after=seen)
                    has_stopped = run.state in (State.ENDED, State.WAITING)
                    is_over = has_stopped and not feature_of(run.task).goes_on(session, run)
                    if is_over or any(event.kind != "tool" for event in events):
                        _keep_contract_current(worker, session, run, show)
                    for event in events:
                        seen = event.id
                        if event.kind not in ("ended", "remark"):
                            indent = "     " if event.kind == "tool" else "   "
                            show(indent + describe(event, run.request.language))
                    if is_over:
                        return _ending(session, run)
                if scheduler.done():
                    scheduler.result()
                await changes.wait(0.5)
    finally:
        scheduler.cancel()


def _keep_contract_current(worker: Worker, session: Session, run: Run, show: Show) -> None:
    if folder := standing_ledger(session, run).folder:
        try:
            keep_current(Path(folder), contract_of(session, worker.config, run.task))
        except OSError as error:
            show(str(Stop("contract.unwritable", folder=folder, why=error.strerror)))


def _ending(session: Session, run: Run) -> Ending:
    summary = summary_json(session, run)
    if not run.result:
        attached = outbox.text_of(session, f"wait:{run.id}:{run.leg}:file")
        summary["message"] = outbox.text_of(session, f"wait:{run.id}:{run.leg}")
    if pictures := _save_pictures(session, run):
        summary["pictures"] = pictures
    listed = "\n".join(f"{when.title()}: {path}" for when, path in pictures.items())
    parts = [summary["message"], listed, run.result.report if run.result else attached]
    return Ending("\n\n".join(filter(None, parts)), summary)


def _save_pictures(session: Session, run: Run) -> dict[str, str]:
    """Write a demonstration's pictures to a folder that outlives the command, and give their paths."""
    if not (pictures := screenshots_of(session, run.result.verification if run.result else None)):
        return {}
    folder = Path(tempfile.mkdtemp(prefix=f"{run.task.name}-pictures-"))
    for when, picture in pictures.items():
        (folder / f"{when}.png").write_bytes(picture.content)
    return {when: str(folder / f"{when}.png") for when in pictures}
