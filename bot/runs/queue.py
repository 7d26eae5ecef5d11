"""Which queued runs may start. A slot and a share of the budget are taken together, or not at all."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.config import Config
from bot.runs import budget
from bot.runs.progress import note
from bot.runs.tables import Run, State

ROUNDING = 1e-9


class Claim(BaseModel):
    """A run and the dollars it may still spend."""

    run: int
    task: int
    repo: str
    requester: str
    usd: float


class Place(BaseModel):
    number: int
    reason: Literal["task", "slot", "budget"]


def admit(
    queued: Sequence[Claim], running: Sequence[Claim], spent: Mapping[str, float], config: Config
) -> tuple[list[Claim], dict[int, Place]]:
    """The claims that start now, each cut to what today's budgets leave, and the places of the rest."""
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


def start_due(session: Session, config: Config, worker: str, is_alive: Callable[[str], bool]) -> None:
    """Move this worker's runs from queued to running where they fit, and tell the others their place."""
    queued = {run.id: run for run in runs_in(session, State.QUEUED)}
    if not queued:
        return
    others = runs_in(session, State.RUNNING)
    # The runs of a bot that is down hold their task, but no slot that a terminal could use.
    absent = {
        name for name in {run.worker for run in (*others, *queued.values())} - {worker} if not is_alive(name)
    }
    held = {run.task_id for run in others if run.worker in absent}
    held |= set(session.scalars(select(Run.task_id).where(Run.state == State.WAITING)))
    due = [run for run in queued.values() if run.task_id not in held and run.worker not in absent]
    claims = [_claim(session, run, run.cap) for run in due]
    running = [_claim(session, run, run.allowance) for run in others if run.worker not in absent]
    starting, places = admit(claims, running, budget.spent_today(session), config)
    shares = {claim.run: claim.usd for claim in starting}
    for run in (run for run in queued.values() if run.worker == worker):
        if run.id in shares:
            run.state, run.allowance = State.RUNNING, budget.run_cost(session, run.id) + shares[run.id]
            note(session, run, "started", usd=run.allowance, minutes=config.limits.minutes)
        else:
            note(session, run, "queued", **places.get(run.id, Place(number=1, reason="task")).model_dump())


def runs_in(session: Session, *states: State) -> Sequence[Run]:
    return session.scalars(select(Run).where(Run.state.in_(states)).order_by(Run.id)).all()


def _claim(session: Session, run: Run, limit: float) -> Claim:
    left = max(0, limit - budget.run_cost(session, run.id))
    return Claim(run=run.id, task=run.task_id, repo=run.task.repo, requester=run.requester, usd=left)
