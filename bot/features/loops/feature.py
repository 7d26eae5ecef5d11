"""What loops add to the bot."""

from typing import Any

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from bot.features.loops.flow import author, loop
from bot.features.loops.operations import OPERATIONS, execute
from bot.features.loops.running.receipts import step_row
from bot.features.loops.running.records import latest_steps, may_decide, repos_touched, waits_of
from bot.features.loops.running.scheduling import start_scheduled_loops, wake_due_loops
from bot.features.loops.running.tables import LOOP_REVIEW, LoopRun, Step, Upload
from bot.features.loops.terminal import goes_on
from bot.runtime.feature import Feature
from bot.runtime.operation import Actor
from bot.runtime.worker import Worker
from bot.store.tables import Run, Task, Wait


def _erase(session: Session, task: Task) -> None:
    session.execute(update(LoopRun).where(LoopRun.task_id == task.id).values(inputs={}))
    session.execute(update(Step).where(Step.task_id == task.id).values(output=None, details={}, error=None))


def _expire(session: Session, before: float) -> None:
    session.execute(delete(Upload).where(Upload.created_at < before))


def _decide(worker: Worker, session: Session, actor: Actor, wait: Wait, decision: str, comment: str) -> str:
    where = {"run": session.get_one(Run, wait.run_id).task.name, "step": int(wait.subject)}
    execute(worker, session, actor, "review", where | {"decision": decision, "comment": comment})
    return f"looping.{decision}"


def _details(session: Session, task: Task, wait: Wait | None) -> dict[str, Any]:
    """The loop's nodes, by first visit, and the whole message of the review node that it waits at."""
    if not (loop_run := session.get(LoopRun, task.id)):
        return {}
    step = session.get(Step, (task.id, int(wait.subject))) if wait and wait.kind == LOOP_REVIEW else None
    visited = select(Step.node).where(Step.task_id == task.id).group_by(Step.node)
    rows = {each.node: step_row(session, loop_run, each) for each in latest_steps(session, task.id)}
    order = session.scalars(visited.order_by(func.min(Step.number)))
    nodes = [rows[node] | {"label": loop_run.definition.node(node).label} for node in order if node in rows]
    return {
        "template": "loop_nodes.html" if nodes else None,
        "takes_hint": False,
        "wait_title": "editor.wait_review",
        "wait_text": str(step.details["message"]) if step else "",
        "slug": loop_run.slug,
        "nodes": nodes,
    }


def _comment_on(session: Session, task: Task, wait: Wait) -> str:
    step = session.get(Step, (task.id, int(wait.subject))) if wait.kind == LOOP_REVIEW else None
    return str(step.output.get("comment", "")) if step and step.output else ""


FEATURE = Feature(
    hint='For recurring or scheduled work, `answer` that they can say "make a loop that …".',
    slash_commands=["/loops"],
    flows={"loop": loop, "author": author},
    operations=tuple(OPERATIONS.values()),
    tick=wake_due_loops,
    schedules={start_scheduled_loops: "* * * * *"},
    details=_details,
    erase=_erase,
    expire=_expire,
    repos_touched=repos_touched,
    may_review=may_decide,
    decide=_decide,
    comment_on=_comment_on,
    count_waits=waits_of,
    goes_on=goes_on,
)
