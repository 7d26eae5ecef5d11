"""A task in one line."""

from collections.abc import Sequence

from pydantic import BaseModel
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from bot.domain.kinds import ResultShape
from bot.store.tables import CallRecord, Pull, Run, Task
from bot.store.tasks import OPEN

# A change that lacks only a test has the outcome of one that fails. People should see the difference.
UNTESTED, ACCEPTED = "untested", "accepted"
SHAPE = Run.result["shape"].as_string()


class PullRow(BaseModel):
    number: int
    url: str
    state: str  # open, draft, merged, closed or erased


class TaskRow(BaseModel):
    id: int
    title: str
    repo: str
    requester: str  # a name
    created_at: float
    # The state of its current run, the outcome of its last, or one of UNTESTED and ACCEPTED.
    status: str
    pull: PullRow | None
    usd: float | None
    # What it waits for from the reader: a kind of wait, "accept", "review" or "gap".
    need: str = ""

    @property
    def name(self) -> str:
        return f"T{self.id}"


def task_rows(session: Session, ids: Sequence[int]) -> list[TaskRow]:
    """Build the rows of these tasks, in this order, with the same four queries however many they are."""
    columns = select(Task.id, Task.title, Task.repo, Task.created_at).where(Task.id.in_(ids))
    tasks = {each.id: each._asdict() for each in session.execute(columns)}
    own_pulls = select(Pull.task_id, Pull.number, Pull.url, Pull.state, Pull.draft, Pull.verified).join(Task)
    own_pulls = own_pulls.where(Pull.task_id.in_(ids), Pull.url == Task.pr_url)
    pulls = {each.task_id: each for each in session.execute(own_pulls)}
    sums = select(Run.task_id, func.sum(CallRecord.usd), func.count().filter(~CallRecord.priced))
    sums = sums.join_from(Run, CallRecord).where(Run.task_id.in_(ids)).group_by(Run.task_id)
    costs = {task: None if unpriced else usd for task, usd, unpriced in session.execute(sums)}

    names, statuses = dict[int, str](), dict[int, str]()
    runs = select(Run.task_id, Run.request[("asker", "name")].as_string(), Run.state, Run.outcome, SHAPE)
    for task, name, state, outcome, shape in session.execute(
        runs.where(Run.task_id.in_(ids)).order_by(Run.id)
    ):
        names.setdefault(task, name)
        if statuses.get(task) not in OPEN:
            statuses[task] = UNTESTED if shape == ResultShape.UNTESTED else outcome or state

    def row(task: int) -> TaskRow:
        status, shown = statuses[task], None
        if pull := pulls.get(task):
            state = "draft" if pull.state == "open" and pull.draft else pull.state
            shown = PullRow(number=pull.number, url=pull.url, state=state)
            status = ACCEPTED if status == UNTESTED and pull.verified else status
        return TaskRow(
            **tasks[task], requester=names[task], status=status, pull=shown, usd=costs.get(task, 0)
        )

    return [row(task) for task in ids]
