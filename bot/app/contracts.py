"""Starting the task that carries out a person's own contract."""

import re
from pathlib import Path

from sqlalchemy.orm import Session

from bot.app.context import CommandContext
from bot.change.contract.folder import task_named_in
from bot.change.contract.records import keep_ledger, ledger_of
from bot.change.contract.terms import Terms
from bot.config import Repo
from bot.domain.kinds import Cause, TaskKind
from bot.domain.problems import Stop
from bot.store.tables import Run, Task
from bot.store.tasks import instructions_of, open_runs
from bot.understanding.title import change_type_of, title_of


def queue_contract(context: CommandContext, folder: Path, terms: Terms, name: str, repo: Repo) -> Run:
    """Queue a run for the contract in this folder. If a task has begun it, that task goes on."""
    session, goal, begun = context.session, terms.goal, _begun(context.session, folder, repo)
    task = begun or context.open_task(TaskKind.CHANGE, name, title_of(goal), change_type_of(goal))
    task.own_repo, task.least_tier = repo, "full"
    ledger = ledger_of(session, task.id)
    is_new = ledger.given != terms
    run = context.queue(task, Cause.RETRY if begun else Cause.REQUEST, goal if is_new else "")
    if is_new:
        ledger.given, ledger.folder = terms, str(folder)
        ledger.given_with = instructions_of(session, run)[-1].id
        keep_ledger(session, task.id, ledger)
    return run


def _begun(session: Session, folder: Path, repo: Repo) -> Task | None:
    """Find the task that state.json names, unless the folder is a copy or the work is for another repo."""
    number = re.fullmatch(r"T([0-9]{1,9})", task_named_in(folder) or "")
    task = session.get(Task, int(number[1])) if number else None
    if not (task and task.own_repo and task.own_repo.url == repo.url):
        return None
    if ledger_of(session, task.id).folder != str(folder):
        return None
    if open_runs(session, task.id):
        raise Stop("contract.under_way", task=task.name)
    return task
