"""All about one task, and the commands that its reader can give."""

import hashlib
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from bot.app.context import CommandContext
from bot.app.views.evidence import EvidenceView, evidence_of
from bot.app.views.history import RequestView, RunHistory, TaskHistory, forge_answers
from bot.app.views.rows import UNTESTED, TaskRow, task_rows
from bot.domain.kinds import NO_REPO, TaskKind, WaitKind
from bot.domain.outcome import Outcome
from bot.domain.plan import Plan
from bot.runtime.feature import feature_of
from bot.store import budget
from bot.store.progress import describe, stage_of
from bot.store.tables import Event, ForgeAction, Instruction, Outgoing, Pull, Run, Task, Wait, Work
from bot.store.tasks import OPEN, pull_of, runs_of
from bot.store.waits import open_wait


class OpenWait(BaseModel):
    id: int
    kind: str
    subject: str
    expires_at: float
    diff: str  # of the edits to CI that it is about


class Diff(BaseModel):
    text: str
    commit: str | None
    # Only what was found out about this very commit.
    evidence: EvidenceView | None


class TaskPage(BaseModel):
    task: TaskRow
    version: str
    asks: list[RequestView]
    runs: list[RunHistory]
    # The position in `runs` of the one that is under way, or else of the last.
    current: int
    stage: str
    wait: OpenWait | None
    diff: Diff
    # The coder's words about that diff.
    summary: str
    plan: Plan | None
    by_role: dict[str, float | None]
    commands: list[str]
    # The commit in the pull request that has passed its checks or was accepted, and its CI.
    verified: str | None
    ci: str | None
    # Who has said to cancel, to hold, or to merge when CI is green.
    cancelled_by: str | None
    held_by: str | None
    merge_by: str | None
    waits_for_forge: bool
    is_read_only: bool
    # What the task's feature adds.
    details: dict[str, Any]


def task_page(context: CommandContext, task: Task) -> TaskPage:
    session = context.session
    version, runs = version_of(session, task), runs_of(session, task.id)
    run = next((each for each in runs if each.state in OPEN), runs[-1])
    wait = open_wait(session, run.id)
    # Read after the wait, so that the buttons never stand for a newer plan than the one shown.
    session.refresh(task)
    (row,), pull = task_rows(session, [task.id]), pull_of(session, task)
    history, stage, diff = TaskHistory(context, runs), stage_of(session, run.id), diff_of(context, task)
    results = [each.result for each in reversed(runs) if each.result]
    summaries = [each.summary for each in results if each.delivery and each.delivery.commit == diff.commit]
    waits_for_forge = bool(session.scalar(select(ForgeAction.id).where(ForgeAction.task_id == task.id)))
    is_read_only = bool(task.erased_at) or not context.can_see(task)
    commands = _for_run(context, runs, run, wait, pull)
    if pull and run.result and not waits_for_forge:
        commands += _for_pull(context, pull, run, row, diff)
    return TaskPage(
        task=row,
        version=version,
        asks=history.asks(),
        runs=history.of_runs(),
        current=runs.index(run),
        stage=describe(stage, context.request.language) if stage else "",
        wait=_open_wait(session, run, wait) if wait else None,
        diff=diff,
        summary=next(iter(summaries), ""),
        plan=task.plan,
        by_role=budget.cost_by_role(session, task.id),
        commands=[] if is_read_only else commands,
        verified=pull.verified if pull else None,
        ci=pull.ci if pull else None,
        cancelled_by=run.cancelled_by,
        held_by=run.held_by,
        merge_by=pull.merge_request.asker.name if pull and pull.merge_request else None,
        waits_for_forge=waits_for_forge,
        is_read_only=is_read_only,
        details=feature_of(task).details(session, task, wait),
    )


def diff_of(context: CommandContext, task: Task) -> Diff:
    """Give the latest work, with the checks of its commit. A task that only reads has checks and no diff."""
    stored = select(Work.diff, func.coalesce(Task.candidate, Task.head)).join_from(Work, Task)
    text, commit = context.session.execute(stored.where(Task.id == task.id)).one()
    checked = select(Run.verification).where(Run.task_id == task.id).order_by(Run.id.desc())
    is_reading = task.kind == TaskKind.INSPECT
    found = [
        each for each in context.session.scalars(checked) if each and (is_reading or each.commit == commit)
    ]
    evidence = evidence_of(found[0], context.request.language) if found else None
    return Diff(text=text or "", commit=commit, evidence=evidence)


def version_of(session: Session, task: Task) -> str:
    """Compute a value that changes whenever the page would. It is cheap enough to poll."""
    runs = select(Run.state, Run.cancelled_by, Run.held_by, Run.verification.is_(None))
    pulls = select(Pull.state, Pull.draft, Pull.verified, Pull.ci, Pull.merge_request.is_(None))
    parts = [
        runs.where(Run.task_id == task.id).order_by(Run.id),
        pulls.where(Pull.task_id == task.id).order_by(Pull.id),
        select(func.max(Event.id)).join(Run).where(Run.task_id == task.id),
        select(func.max(Instruction.id)).where(Instruction.task_id == task.id),
        select(func.count()).where(ForgeAction.task_id == task.id),
        select(func.max(Outgoing.id)).where(*forge_answers(task.id)),
    ]
    own = (task.title, task.head, task.candidate, budget.task_cost(session, task.id))
    state = [own, *(session.execute(each).all() for each in parts)]
    return hashlib.sha256(repr(state).encode()).hexdigest()[:16]


def _open_wait(session: Session, run: Run, wait: Wait) -> OpenWait:
    attached = session.scalar(select(Outgoing.text).where(Outgoing.key == f"wait:{run.id}:{run.leg}:file"))
    return OpenWait(
        id=wait.id, kind=wait.kind, subject=wait.subject, expires_at=wait.expires_at or 0, diff=attached or ""
    )


def _for_run(
    context: CommandContext, runs: Sequence[Run], run: Run, wait: Wait | None, pull: Pull | None
) -> list[str]:
    """List the commands that get a button. Each checks its rights again when it is given."""
    task, kind = run.task, wait.kind if wait else None
    directs = context.may_direct(task)
    decides = bool(wait and kind not in (WaitKind.QUESTION, WaitKind.HOLD) and context.may_decide(run, wait))
    started = context.uid in [each.requester for each in runs if each.state in OPEN]
    failed = run.result is not None and run.outcome != Outcome.SUCCEEDED
    offered = {
        "approve": decides or kind == WaitKind.ONBOARDING,
        "reject": decides,
        "cancel": (not run.result or bool(pull and pull.merge_request)) and (directs or started),
        "steer": task.kind == TaskKind.CHANGE and (directs or not run.held_by),
        "retry": (kind == WaitKind.HOLD and directs)
        or (failed and (task.repo != NO_REPO or context.is_operator or context.uid == task.requester)),
    }
    return [name for name, is_offered in offered.items() if is_offered]


def _for_pull(context: CommandContext, pull: Pull, run: Run, row: TaskRow, diff: Diff) -> list[str]:
    """List the PR's buttons. Only the commit whose diff is on the page can be accepted or merged there."""
    if pull.state != "open" or not context.may_approve(run.task) or not diff.commit:
        return []
    if pull.verified == diff.commit:
        return ["merge"]
    delivery = run.result.delivery if run.result else None
    return ["accept"] if row.status == UNTESTED and delivery and delivery.commit == diff.commit else []
