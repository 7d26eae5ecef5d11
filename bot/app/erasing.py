"""Erasing what people and the model wrote for a task. Its number, outcome and spend stay."""

import asyncio
import re
import time

from sqlalchemy import delete, select, text, update
from sqlalchemy.orm import Session

from bot.domain.options import TaskOptions
from bot.domain.outcome import Result
from bot.domain.problems import Problem, Stop
from bot.domain.request import Request
from bot.runtime.feature import features
from bot.runtime.worker import Worker
from bot.store.record import record_name
from bot.store.tables import (
    CallRecord,
    Event,
    Incoming,
    Instruction,
    Outgoing,
    PackPiece,
    Pull,
    Question,
    Run,
    Task,
    TaskPicture,
    Wait,
    Work,
)
from bot.store.tasks import open_runs, runs_of

ERASED = "(erased)"
BATCH = 20


def erase_task(session: Session, task: Task) -> None:
    if open_runs(session, task.id):
        raise Stop("privacy.still_open", task=task.name)
    if session.get_bind().dialect.name == "sqlite":
        session.execute(text("PRAGMA secure_delete = ON"))
    runs = runs_of(session, task.id)
    ids = [run.id for run in runs]
    given = session.scalars(select(Instruction.request).where(Instruction.task_id == task.id))
    _erase_messages(session, task, [*given, *(run.request for run in runs)])
    for run in runs:
        run.request = Request(asker=run.request.asker, text="", language=run.request.language)
        run.verification = None
        if run.result:
            run.result = Result(outcome=run.result.outcome, problem=Problem(code="privacy.text_erased"))
    for table in (Instruction, PackPiece, TaskPicture, Work):
        session.execute(delete(table).where(table.task_id == task.id))
    session.add(Work(task_id=task.id))
    session.execute(delete(Event).where(Event.run_id.in_(ids), Event.kind != "ended"))
    session.execute(
        update(CallRecord).where(CallRecord.run_id.in_(ids), CallRecord.reply.is_not(None)).values(reply={})
    )
    session.execute(update(Wait).where(Wait.run_id.in_(ids)).values(subject=""))
    for feature in features():
        feature.erase(session, task)
    # With no plan, its PR can't be reworked or closed out.
    session.execute(
        update(Pull).where(Pull.task_id == task.id, Pull.state != "merged").values(state="erased")
    )
    task.title, task.erased_at, task.plan, task.published_plan = ERASED, time.time(), None, None
    task.slug = task.branch = task.pr_title = task.pr_body = None
    task.options = TaskOptions()


def _erase_messages(session: Session, task: Task, requests: list[Request]) -> None:
    keys = {each.message_id for each in requests if each.message_id}
    session.execute(update(Incoming).where(Incoming.key.in_(keys)).values(event={}))
    told = (Outgoing.task_id == task.id) | Outgoing.key.in_([f"reply:{key}" for key in keys])
    # SQLite gives an erased picture's id to the next one.
    session.execute(update(Outgoing).where(told).values(text=ERASED, picture_id=None, due_at=None))
    # Answers such as `status` repeat the title.
    naming = Outgoing.text.contains(task.title, autoescape=True) & Outgoing.text.contains(task.name)
    session.execute(update(Outgoing).where(naming, Outgoing.due_at.is_(None)).values(text=ERASED))
    # Later tasks of the same place were given these messages as history, and some the task's record.
    said = {task.title, *(each.text for each in requests if each.text)}
    places = [place for place in (task.origin, task.thread) if place]
    follows = Task.options["follows"].as_integer().is_not(None)
    record = re.compile(rf"{record_name(task.id)}\b")
    nearby = (Task.id > task.id) & (Task.origin.in_(places) | follows)
    later = select(Instruction).join(Task).where(nearby | (Task.thread == task.thread))
    for other in session.scalars(later):
        if context := other.context:
            kept = [each for each in context.history if not any(words in each.text for words in said)]
            other.context = context.model_copy(update={"history": kept})
            documents = [each for each in context.documents if not record.search(each.author)]
            if documents != context.documents:
                other.context = other.context.model_copy(update={"documents": documents, "pictures": []})


def expire(session: Session, before: float) -> int:
    """Erase some tasks that ended before this time and have no open PR, and chat as old. Gives how many."""
    active = select(Run.task_id).where(Run.ended_at.is_(None) | (Run.ended_at >= before))
    followed = select(Pull.task_id).where(Pull.state == "open")
    old = select(Task).where(Task.erased_at.is_(None), Task.id.not_in(active), Task.id.not_in(followed))
    tasks = session.scalars(old.limit(BATCH)).all()
    for task in tasks:
        erase_task(session, task)
    if not tasks:
        session.execute(
            update(Incoming).where(Incoming.handled, Incoming.received_at < before).values(event={})
        )
        answers = (Outgoing.task_id.is_(None), Outgoing.due_at.is_(None), Outgoing.created_at < before)
        session.execute(update(Outgoing).where(*answers, Outgoing.text != ERASED).values(text=ERASED))
        session.execute(delete(Question).where(Question.asked_at < before))
        for feature in features():
            feature.expire(session, before)
    return len(tasks)


async def expire_old_tasks(worker: Worker) -> None:
    """Erase all that is older than `limits.retention_days`, with pauses for other work."""
    while days := worker.config.limits.retention_days:
        with worker.db.write() as session:
            if not expire(session, time.time() - days * 86400):
                return
        await asyncio.sleep(1)
