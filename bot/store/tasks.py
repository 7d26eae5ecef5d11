"""Opening tasks and runs, finding them again, and cancelling."""

from collections.abc import Sequence

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session, defer

from bot.config import Config, Repo
from bot.config.logs import masked
from bot.domain.chat import Channel, bare_uid
from bot.domain.options import TaskOptions
from bot.domain.outcome import Result
from bot.domain.problems import Problem, Stop
from bot.domain.request import Request
from bot.store.report import end_run
from bot.store.tables import Instruction, Progress, Pull, Run, State, Task, Work

NO_OPTIONS = TaskOptions()
OPEN = (State.QUEUED, State.RUNNING, State.WAITING)
FROM_PEOPLE = ("request", "answer", "rejection", "review")
_INSTRUCTIONS = (
    select(Instruction)
    .where(Instruction.task_id == bindparam("task"), Instruction.run_id <= bindparam("run"))
    .where(Instruction.progress != Progress.WITHDRAWN)
    .options(defer(Instruction.context))
    .order_by(Instruction.id)
)


def open_task(
    session: Session,
    request: Request,
    *,
    kind: str,
    repo: str,
    title: str,
    change_type: str,
    own_repo: Repo | None,
    options: TaskOptions = NO_OPTIONS,
) -> Task:
    asker = request.asker
    in_group = asker.via != "terminal" and Channel.from_target(asker.place).is_group
    task = Task(kind=kind, repo=repo, own_repo=own_repo, title=title, change_type=change_type)
    task.options = options
    task.requester, task.origin, task.thread = (
        bare_uid(asker.uid),
        asker.place,
        None if in_group else asker.place,
    )
    session.add(task)
    session.flush()
    session.add(Work(task_id=task.id))
    return task


def open_run(session: Session, task: Task, request: Request, *, cause: str, cap: float, worker: str) -> Run:
    if task.erased_at:
        raise Stop("privacy.is_erased", task=task.name)
    run = Run(task=task, cause=cause, request=request, cap=cap, worker=worker)
    run.requester = bare_uid(request.asker.uid)
    session.add(run)
    session.flush()
    return run


def runs_of(session: Session, task_id: int) -> Sequence[Run]:
    return session.scalars(select(Run).where(Run.task_id == task_id).order_by(Run.id)).all()


def open_runs(session: Session, task_id: int) -> list[Run]:
    return [run for run in runs_of(session, task_id) if run.state in OPEN]


def cancel_task(session: Session, config: Config, task_id: int, by: str) -> list[Run]:
    """Cancel a task's open runs. A running one sees the flag, stops and reports; the others end here."""
    runs = open_runs(session, task_id)
    for run in runs:
        run.cancelled_by = by
        run.held_by = None
        if run.state != State.RUNNING:
            end_run(session, config, run, Result.stopped(Problem(code="cancelled", facts={"by": by})))
    return runs


def instruct(session: Session, run: Run, source: str, request: Request) -> None:
    """Add an instruction to a run. Only one from a person calls for planning again."""
    planned = source not in FROM_PEOPLE
    request = request.model_copy(update={"text": masked(request.text)})
    session.add(
        Instruction(task_id=run.task_id, run_id=run.id, source=source, request=request, planned=planned)
    )


def instructions_of(session: Session, run: Run) -> Sequence[Instruction]:
    """List the instructions of this run and earlier ones. Contexts hold pictures, so they load on use."""
    return session.scalars(_INSTRUCTIONS, {"task": run.task_id, "run": run.id}).all()


def pull_of(session: Session, task: Task) -> Pull | None:
    return session.scalar(select(Pull).where(Pull.task_id == task.id, Pull.url == task.pr_url))


def task_of_pull(session: Session, repo: str, number: int) -> Task | None:
    """Find the task whose pull request this is."""
    return session.scalar(select(Task).where(Task.repo == repo, Task.pr_number == number))


def task_of_branch(session: Session, branch: str) -> Task | None:
    """Find the latest task that works on this branch."""
    return session.scalar(select(Task).where(Task.branch == branch).order_by(Task.id.desc()).limit(1))


def latest_run(session: Session) -> Run:
    return session.scalars(select(Run).order_by(Run.id.desc()).limit(1)).one()
