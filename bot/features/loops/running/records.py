"""Finding a loop's run and its steps, and who may decide it."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session, aliased

from bot.domain.access import Rights
from bot.domain.chat import bare_uid
from bot.domain.request import Asker
from bot.features.loops.bindings import resolve, without_fallbacks
from bot.features.loops.faults import BadValue
from bot.features.loops.graph import INPUTS, ActionNode, ReviewNode
from bot.features.loops.running.tables import LoopRun, Step
from bot.store.tables import CallRecord, Run, Task

SCHEDULED = "schedule:"


def latest_steps(session: Session, task_id: int, *where: ColumnElement[bool]) -> Sequence[Step]:
    """Each node's last visit, in the order in which they were made."""
    lasts = select(func.max(Step.number)).where(Step.task_id == task_id, *where).group_by(Step.node)
    steps = select(Step).where(Step.task_id == task_id, Step.number.in_(lasts))
    return session.scalars(steps.order_by(Step.number)).all()


def repos_touched(session: Session, task_id: int) -> list[str]:
    names = select(Step.details["repo"].as_string()).where(Step.task_id == task_id).distinct()
    return sorted(filter(None, session.scalars(names)))


def waits_of(session: Session, run: Run) -> int:
    """How many of a run's legs ended at a loop's node."""
    waited = Step.due_at.is_not(None) | Step.child_id.is_not(None) | Step.port.in_(ReviewNode.ports)
    own = (Step.task_id == run.task_id, Step.run_id == run.id)
    return session.scalar(select(func.count()).where(*own, waited)) or 0


def spent_by(session: Session, runs: Sequence[Run]) -> float:
    """What counts against the cap: the part that is known."""
    return session.scalar(select(func.sum(CallRecord.usd)).where(_calls_of(runs))) or 0.0


def shown_cost(session: Session, runs: Sequence[Run]) -> float | None:
    """Give the runs' cost, or None if a part of it is unknown."""
    unknown = session.scalar(select(CallRecord.id).where(_calls_of(runs), ~CallRecord.priced).limit(1))
    return None if unknown else round(spent_by(session, runs), 6)


def _calls_of(runs: Sequence[Run]) -> ColumnElement[bool]:
    """Match the calls of these runs, and of the tasks that they started."""
    ids = [run.id for run in runs]
    # Every try of a child up to the one that its step has, but none from before the first of `runs`.
    child, tried = aliased(Run), aliased(Run)
    children = (
        select(tried.id)
        .join(child, child.task_id == tried.task_id)
        .join(Step, Step.child_id == child.id)
        .where(Step.task_id == runs[0].task_id, Step.run_id.in_(ids), tried.id.between(ids[0], child.id))
    )
    return CallRecord.run_id.in_(ids) | CallRecord.run_id.in_(children)


def fallback_targets(rights: Rights, loop_run: LoopRun) -> list[str]:
    """List the operators' DMs for a scheduled run whose owner is a terminal, which nobody reads."""
    unheard = loop_run.starter.via == "terminal" and (loop_run.request_key or "").startswith(SCHEDULED)
    return [f"dm:{uid}" for uid in rights.operators] if unheard else []


def may_decide(session: Session, rights: Rights, asker: Asker, task: Task) -> bool:
    """Whether it is this person's own test, or they approve for every repo that the loop is sure to act on.

    Whoever may test a draft could also take its review out, so answering it gives them no new right.
    """
    loop_run = session.get(LoopRun, task.id)
    if loop_run and loop_run.is_persons_test and bare_uid(asker.uid) == task.requester:
        return asker.via != "webhook"
    repos = [rights.config.repos.get(name) for name in (_repos_named(loop_run) if loop_run else [])]
    return bool(repos) and all(repo and rights.may_approve(asker, repo) for repo in repos)


def _repos_named(loop_run: LoopRun) -> list[str]:
    actions = [node for node in loop_run.definition.nodes if isinstance(node, ActionNode)]
    named = [node.arguments["repo"] for node in actions if "repo" in node.arguments]
    try:
        return [str(resolve(without_fallbacks(each), {INPUTS: loop_run.inputs})) for each in named]
    except BadValue:
        return []
