"""Where a task stands: in one row, or in full."""

import time
from dataclasses import dataclass

from sqlalchemy.orm import Session

import prompts
from bot.store.budget import task_cost
from bot.store.progress import describe, events_of, stage_of
from bot.store.report import result_text
from bot.store.tables import Run, Task
from bot.store.tasks import OPEN, runs_of


@dataclass(frozen=True)
class StatusRow:
    task: Task
    run: Run
    stage: str
    usd: float | None


def status_row(session: Session, task: Task, language: str) -> StatusRow:
    runs = runs_of(session, task.id)
    run = next((run for run in runs if run.state in OPEN), runs[-1])
    stage = stage_of(session, run.id)
    return StatusRow(task, run, describe(stage, language) if stage else "", task_cost(session, task.id))


def task_page(session: Session, task: Task) -> str:
    runs = [
        {
            "row": run,
            "events": [
                (time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(event.at)), describe(event, "en"))
                for event in events_of(session, run.id)
            ],
            "result": result_text(session, run) if run.result else "",
        }
        for run in runs_of(session, task.id)
    ]
    return prompts.render("task.txt", task=task, runs=runs)
