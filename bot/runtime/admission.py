"""Which queued runs may start. A slot and a share of the budget are taken together, or not at all."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import Select, exists, func, select
from sqlalchemy.orm import Session, aliased

from bot.config import Config
from bot.runtime.presence import pool_of
from bot.runtime.worker import Worker
from bot.store import budget
from bot.store.progress import note
from bot.store.states import start_run
from bot.store.tables import KeyValue, Run, State, Task

ROUNDING = 1e-9
TOLD_PLACES = 20


class Claim(BaseModel):
    """A run and the dollars it may still spend."""

    run: int
    task: int
    repo: str
    requester: str
    usd: float


class Place(BaseModel):
    number: int
    reason: Literal["task", "slot", "budget", "paused"]


def admit(
    queued: Sequence[Claim], running: Sequence[Claim], spent: Mapping[str, float], config: Config
) -> tuple[list[Claim], dict[int, Place]]:
    """Choose the claims that start now, each cut to what today's budgets leave, and number the rest."""
    limits, holding, places = config.limits, list(running), dict[int, Place]()
    tasks = {claim.task for claim in running}
    for claim in queued:
        overall = config.budget.daily - sum(spent.values())
        own = config.budget.per_user_daily - spent.get(claim.requester, 0)
        # With nothing left it starts all the same, and preflight tells the person why it can't go on.
        share = max(0, min(claim.usd, overall, own))
        overall -= sum(other.usd for other in holding)
        own -= sum(other.usd for other in holding if other.requester == claim.requester)
        in_repo = sum(other.repo == claim.repo for other in holding)
        if claim.task in tasks:
            places[claim.run] = Place(number=len(places) + 1, reason="task")
        elif len(holding) >= limits.runs or in_repo >= limits.runs_per_repo:
            places[claim.run] = Place(number=len(places) + 1, reason="slot")
        elif share and share > min(overall, own) + ROUNDING:
            places[claim.run] = Place(number=len(places) + 1, reason="budget")
        else:
            holding.append(claim.model_copy(update={"usd": share}))
        tasks.add(claim.task)
    return holding[len(running) :], places


def start_due(session: Session, worker: Worker) -> None:
    """Admit the queued runs of this worker's pool that fit, and tell the others their place."""
    config, queued = worker.config, session.scalars(_front_of_queue()).all()
    if not queued:
        return
    others = runs_in(session, State.RUNNING)
    # The runs of a bot that is down hold their task, but no slot that a terminal could use.
    pools = {pool_of(run.worker) for run in (*others, *queued)} - {worker.pool}
    absent = {pool for pool in pools if not worker.presence.is_alive(pool)}
    held = {run.task_id for run in others if pool_of(run.worker) in absent}
    waiting = select(Run.task_id).where(
        Run.state == State.WAITING, Run.task_id.in_([run.task_id for run in queued])
    )
    held |= set(session.scalars(waiting))
    spent = budget.open_costs(session)

    def claims(runs: Iterable[Run], limit: Callable[[Run], float]) -> list[Claim]:
        return [
            Claim(
                run=run.id,
                task=run.task_id,
                repo=run.task.repo,
                requester=run.requester,
                usd=max(0, limit(run) - spent[run.id]),
            )
            for run in runs
            if pool_of(run.worker) not in absent
        ]

    due = claims((run for run in queued if run.task_id not in held), lambda run: run.cap)
    starting, places = admit(
        due, claims(others, lambda run: run.allowance), budget.spent_today(session), config
    )
    if is_paused(session):
        starting, places = (
            [],
            {claim.run: Place(number=number, reason="paused") for number, claim in enumerate(due, 1)},
        )
    shares, limits = {claim.run: claim.usd for claim in starting}, config.limits
    free = _free_slots(worker, others)
    for run in (run for run in queued if pool_of(run.worker) == worker.pool):
        if run.id in shares and free > 0:
            start_run(run, worker.pool, spent[run.id] + shares[run.id])
            worker.enqueue(session, run)
            free -= 1
            cause = "resume" if run.leg else run.cause
            note(session, run, "started", cause=cause, usd=run.allowance, minutes=limits.minutes)
            continue
        place = places.get(run.id) or Place(number=1, reason="slot" if run.id in shares else "task")
        if run.place is None and place.number > TOLD_PLACES:
            place.number = (
                session.scalar(select(func.count()).where(Run.state == State.QUEUED, Run.id <= run.id)) or 0
            )
        # Far back in a long queue, an edit for every step forward would only use up Octo's rate limit.
        moved_near_front = place.number != run.place and place.number <= TOLD_PLACES
        if run.place is None or place.number <= 3 or moved_near_front:
            run.place = place.number
            note(session, run, "queued", **place.model_dump())


def _free_slots(worker: Worker, running: Sequence[Run]) -> int:
    """Count the runs that the pool's workers have room for, so that "Started" is said only if it is so."""
    limits = worker.config.limits
    if worker.draining:
        return 0
    if not limits.runs_per_worker:
        return limits.runs
    workers = worker.presence.servers() if worker.is_server else 1
    return workers * limits.runs_per_worker - sum(pool_of(run.worker) == worker.pool for run in running)


@functools.cache
def _front_of_queue() -> Select[Run]:
    """Select each repo's first queued runs, and those that have not been told their place."""
    rank = func.row_number().over(partition_by=Task.repo, order_by=Run.id).label("rank")
    other = aliased(Run)
    held = exists().where(other.task_id == Run.task_id, other.state == State.WAITING)
    due = (Run.state == State.QUEUED, ~held | Run.place.is_(None))
    ranked = select(Run.id, Run.place, rank).join(Task).where(*due).subquery()
    front = select(ranked.c.id).where((ranked.c.rank <= TOLD_PLACES + 1) | ranked.c.place.is_(None))
    return select(Run).where(Run.id.in_(front)).order_by(Run.id)


def is_paused(session: Session) -> bool:
    return session.get(KeyValue, "paused") is not None


def set_paused(session: Session, paused: bool) -> None:
    if paused:
        session.merge(KeyValue(name="paused"))
    elif mark := session.get(KeyValue, "paused"):
        session.delete(mark)


def runs_in(session: Session, *states: State) -> Sequence[Run]:
    return session.scalars(select(Run).where(Run.state.in_(states)).order_by(Run.id)).all()
