"""`tasks`, `show`, `cancel` and `erase`."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from handlers.cli.commands import call
from handlers.cli.options import (
    ConfigFile,
    Json,
    load_startup,
    print_json,
    printable,
    require_database,
    show_progress,
)

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

TaskId = Annotated[str, Parameter(name="ID", help="A task's id, such as T42.")]


def tasks(*, limit: int = 20, config: ConfigFile = None, json: Json = False) -> None:
    """List the latest tasks.

    Args:
        limit: How many.
    """
    from bot.app.records import latest_tasks
    from bot.runtime.summary import summary_json
    from bot.store.status import status_row

    with open_records(config) as session:
        rows = [status_row(session, task, "en") for task in latest_tasks(session, limit)]
        if json:
            print_json([summary_json(session, row.run) | {"title": row.task.title} for row in rows])
            return
    for row in rows:
        state = row.run.result.outcome if row.run.result else row.run.state
        task, cost = row.task, f"${row.usd:.2f}"
        print(printable(f"{task.name:<6}{state:<20}{cost:>7}  {task.repo} · {task.title}"))
    if not rows:
        print('No tasks yet. Start one with `octo-code ask "..." --repo PATH`.')


def show(
    task_id: TaskId,
    /,
    *,
    diff: Annotated[bool, Parameter(negative=(), help="Print the change itself, pushed or not.")] = False,
    config: ConfigFile = None,
    json: Json = False,
) -> None:
    """Show a task: its runs, their results and the PR text."""
    from bot.app.records import find_task, stored_diff
    from bot.runtime.summary import summary_json
    from bot.store.status import task_page
    from bot.store.tasks import runs_of

    with open_records(config) as session:
        task = find_task(session, task_id)
        if diff:
            print(printable(stored_diff(session, task) or f"{task.name} has changed nothing."))
        elif json:
            runs = [summary_json(session, run) for run in runs_of(session, task.id)]
            print_json(
                runs[-1]
                | {"title": task.title, "pr_title": task.pr_title, "pr_body": task.pr_text, "runs": runs}
            )
        else:
            print(printable(task_page(session, task)), end="")


def cancel(task_id: TaskId, /, *, config: ConfigFile = None) -> int:
    """Stop a task. Its work so far is kept."""
    from bot.runtime.operation import Refusal

    name = _task_name(task_id, config)
    try:
        call("cancel", config, {"task": name}, by="An operator")
    except Refusal:
        print(f"{name} has ended. See `octo-code show {name}`.")
        return 1
    print(f"Cancelling {name}.")
    return 0


def erase(task_id: TaskId, /, *, config: ConfigFile = None) -> int:
    """Erase a task's text for good. Its outcome and spend stay."""
    from bot.runtime.operation import Refusal

    try:
        print(call("erase", config, {"task": _task_name(task_id, config)}).text)
    except Refusal as refusal:
        show_progress(refusal.message)
        return 1
    return 0


def _task_name(task_id: str, config: Path | None) -> str:
    from bot.app.records import find_task

    with open_records(config, write=True) as session:
        return find_task(session, task_id).name


@contextlib.contextmanager
def open_records(config: Path | None, *, write: bool = False) -> Iterator["Session"]:
    from bot.store.database import Database

    startup = load_startup(config, optional=True)
    if write:
        require_database(startup)
    with (
        contextlib.closing(Database(startup.data, startup.config.database_url)) as db,
        db.write() if write else db.read() as session,
    ):
        yield session
