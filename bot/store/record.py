"""A task's record as a model is shown it: requests, plan, result, checks, pull request and diff."""

from sqlalchemy.orm import Session

import prompts
from bot.store.report import result_text
from bot.store.status import status_row
from bot.store.tables import Task, Work
from bot.store.tasks import FROM_PEOPLE, instructions_of, pull_of, runs_of
from bot.store.waits import open_wait

MAX_REQUESTS = 10


def record_name(task_id: int) -> str:
    """The name under which another task's context holds the record."""
    return f"The earlier task T{task_id}"


def task_record(session: Session, task: Task, *, diff_length: int, for_forge: bool = False) -> str:
    """Write a task's record as text. `for_forge` leaves out what people asked in chat."""
    runs, work = runs_of(session, task.id), session.get_one(Work, task.id)
    ended = next((run for run in reversed(runs) if run.result and run.result.verification), None)
    latest = next((run for run in reversed(runs) if run.result), None)
    asks = [each.request for each in instructions_of(session, runs[-1]) if each.source in FROM_PEOPLE]
    asks = [each for each in asks if each.asker.on_forge or not for_forge]
    row = status_row(session, task, "en")
    return prompts.render(
        "roles/task_record.md",
        task=task,
        stage=row.stage,
        wait=open_wait(session, row.run.id),
        asks=asks if len(asks) <= MAX_REQUESTS else [asks[0], *asks[1 - MAX_REQUESTS :]],
        result=latest and result_text(session, latest),
        report=latest.result.report if latest and latest.result else "",
        verification=ended and ended.result and ended.result.verification,
        summary=(work.answer or {}).get("summary"),
        pull=pull_of(session, task),
        diff=work.diff or "",
        diff_length=diff_length,
    )
