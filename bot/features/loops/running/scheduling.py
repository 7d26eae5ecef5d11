"""Waking loops whose wait is over, and starting scheduled ones."""

import math
import time
from datetime import datetime
from zoneinfo import ZoneInfo

from croniter import CroniterBadDateError, croniter
from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session, aliased

import prompts
from bot.features.loops.bindings import take_inputs
from bot.features.loops.graph import Schedule
from bot.features.loops.running.records import SCHEDULED
from bot.features.loops.running.starting import start_loop
from bot.features.loops.running.tables import LoopRun, Step, StepState
from bot.features.loops.tables import Loop, Version
from bot.forges import sanitize
from bot.runtime.worker import Worker
from bot.store import outbox
from bot.store.states import wake_run
from bot.store.tables import KeyValue, Run, State
from bot.store.tasks import OPEN, cancel_task, open_runs

_CHILD = aliased(Run)
_OVER = (Run.state == State.WAITING) & ((Step.due_at <= bindparam("now")) | (_CHILD.state == State.ENDED))
_ORPHANED = (Run.state == State.ENDED) & (_CHILD.state != State.ENDED)
_DUE = (
    select(Step, Run, _CHILD.task_id)
    .join(Run, Run.id == Step.run_id)
    .outerjoin(_CHILD, _CHILD.id == Step.child_id)
    .where(Step.state == StepState.WAITING, _OVER | _ORPHANED)
)


def wake_due_loops(worker: Worker, session: Session) -> None:
    """Wake the loops whose wait is over, and cancel the tasks of loops that have failed."""
    for step, run, child_task in session.execute(_DUE, {"now": time.time()}).all():
        if run.state == State.WAITING and (worker.is_server or run.worker == worker.name):
            wake_run(run, worker.name)
        elif run.result and run.result.problem and not open_runs(session, run.task_id):
            cancel_task(session, worker.config, child_task, run.cancelled_by or run.task.name)
            step.fail(run.result.problem.text(run.request.language))


async def start_scheduled_loops(worker: Worker) -> None:
    with worker.db.write() as session:
        start_scheduled(worker, session, time.time())


def start_scheduled(worker: Worker, session: Session, now: float) -> None:
    """Start the loops whose time has come since the last look. Missed ticks make one run together."""
    mark = session.get(KeyValue, "schedules")
    if mark and mark.at // 60 >= now // 60:
        return
    since = mark.at if mark else now
    session.merge(KeyValue(name="schedules", at=now))
    published = (Version.slug == Loop.slug) & (Version.number == Loop.published)
    for loop, version in session.execute(
        select(Loop, Version).join(Version, published).where(Loop.enabled)
    ).all():
        definition = version.definition
        schedule = definition.schedule
        if not schedule or next_tick(schedule, max(since, version.created_at)) > now:
            continue
        if not worker.rights.may_talk(loop.owner):
            _disable(worker, session, loop, now)
        elif not open_tick(session, loop):
            start_loop(
                worker,
                session,
                loop.owner,
                "en",
                slug=loop.slug,
                version=version.number,
                definition=definition,
                inputs=take_inputs(definition.inputs, schedule.inputs),
                request_key=f"{_key_of(loop)}{now}",
            )


def next_tick(schedule: Schedule, after: float) -> float:
    """Give the schedule's next time.

    A time of day that the clocks repeat counts once. A schedule for every hour goes on through it.
    """
    zone = ZoneInfo(schedule.timezone)
    try:
        ticks = croniter(schedule.cron, datetime.fromtimestamp(after, zone))
        tick = float(ticks.get_next(float))
        while datetime.fromtimestamp(tick, zone).fold and ticks.expanded[1] != ["*"]:
            tick = float(ticks.get_next(float))
        return tick
    except CroniterBadDateError:
        return math.inf


def _disable(worker: Worker, session: Session, loop: Loop, now: float) -> None:
    loop.enabled, loop.revision, loop.updated_at = False, loop.revision + 1, now
    text = prompts.say("looping.owner_gone", "en", slug=loop.slug, owner=sanitize(loop.owner.name))
    for uid in worker.rights.operators:
        outbox.post(session, f"{_key_of(loop)}{now}:{uid}", f"dm:{uid}", text)


def _key_of(loop: Loop) -> str:
    return f"{SCHEDULED}{loop.slug}:"


def open_tick(session: Session, loop: Loop) -> Run | None:
    """Find an earlier tick's run that is still open. While there is one, ticks are skipped."""
    ticks = select(LoopRun.task_id).where(
        LoopRun.slug == loop.slug, LoopRun.request_key.startswith(_key_of(loop))
    )
    return session.scalar(select(Run).where(Run.state.in_(OPEN), Run.task_id.in_(ticks)).limit(1))
