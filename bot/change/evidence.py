"""Running a contract's checks. Only what the bot sees on a clean checkout is evidence."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from sqlalchemy.orm import Session

from bot.change.contract import files, folder
from bot.change.contract.ledger import Attempt, Ledger
from bot.change.contract.records import contract_of, keep_ledger, ledger_of
from bot.change.contract.scripts import held_back
from bot.config.logs import redact
from bot.domain.plan import Subtask
from bot.domain.problems import Problem
from bot.forges import sanitize
from bot.runtime.active import ActiveRun
from bot.store import progress
from bot.workspace.folders import remove_folder
from bot.workspace.sandbox import Finished
from bot.workspace.workspace import SetupBroken

MAX_OUTPUT = 6000
MAX_TITLE = 120


def ledger_now(run: ActiveRun) -> Ledger:
    return Ledger.model_validate(run.work().contract or {}).standing({each.id for each in run.instructions()})


def latest_ask(run: ActiveRun) -> int:
    return max((each.id for each in run.instructions() if each.planned), default=0)


async def show_contract(run: ActiveRun) -> Path:
    """Write the contract beside the worktree for the coder to read, anew from the records each time."""
    place, gates = run.worker.run_folder(run.row) / "contract", await run.gates()
    with run.db.read() as session:
        contract = contract_of(session, run.config, run.task, gates)
    await remove_folder(place)
    folder.write(place, files.render(contract))
    return place


async def try_command(
    run: ActiveRun, command: str, commit: str, from_base: Sequence[str] = (), *, seconds: float = math.inf
) -> Finished:
    try:
        async with (await run.workspace()).checkout(commit) as worktree:
            if from_base:
                await worktree.git(
                    "checkout", "-q", run.base, "--", *(f":(literal){path}" for path in from_base)
                )
            return await worktree.run(command, timeout=min(seconds, run.config.limits.gate_seconds))
    except SetupBroken as broken:
        return Finished(status=1, output=str(broken), seconds=0)


async def attempt(run: ActiveRun, subtask: Subtask, kind: Literal["work", "recheck"]) -> Attempt:
    git = (await run.workspace()).git
    edited = await git.paths("diff", "--name-only", "--no-renames", "--diff-filter=a", run.base, run.head)
    held = held_back(subtask.verify, edited, run.plan, ledger_now(run).given)
    finished = await try_command(run, subtask.verify, run.head, held)
    output = finished.output[-2 * MAX_OUTPUT :]
    if held:
        output += "\n" + Problem(code="contract.held_back", facts={"paths": held}).text()
    return Attempt(
        id=subtask.id,
        command=subtask.verify,
        kind=kind,
        run=run.id,
        ask=latest_ask(run),
        commit=run.head,
        status=finished.status,
        output=redact(output)[-MAX_OUTPUT:].replace("\0", ""),
        seconds=round(finished.seconds, 2),
    )


def record(session: Session, run: ActiveRun, made: Attempt) -> None:
    ledger = ledger_of(session, run.task.id)
    ledger.attempts.append(made)
    keep_ledger(session, run.task.id, ledger)
    progress.note(
        session, run.row, "contract.checked", id=shown(made.id), passed=made.passed, commit=made.commit
    )


def stuck_gap(run: ActiveRun) -> Problem | None:
    """Give the gap of the subtask that has used up its repairs, if one has."""
    ledger = ledger_now(run)
    if (subtask := ledger.next_of(run.plan.subtasks)) and (last := ledger.latest(subtask)):
        return gap_of(subtask, last) if last.kind == "work" and last.run == run.id else None
    return None


async def contract_gaps(run: ActiveRun) -> list[Problem]:
    """Run every check again on the whole change, since later work may have broken an earlier subtask."""
    ledger, gaps = ledger_now(run), []
    for subtask in ledger.given.checks if ledger.given else run.plan.subtasks:
        last = ledger.latest(subtask)
        if not (last and last.commit == run.head and (last.passed or last.run == run.id)):
            last = await attempt(run, subtask, "recheck")
            with run.write() as session:
                record(session, run, last)
        if not last.passed:
            gaps.append(gap_of(subtask, last))
    return gaps


def gap_of(subtask: Subtask, failed: Attempt) -> Problem:
    facts = failed.model_dump(include={"command", "commit", "status", "output"})
    return Problem(
        code="contract.check_failed", facts=facts | {"id": shown(subtask.id), "title": shown(subtask.title)}
    )


def shown(text: str) -> str:
    return sanitize(files.one_line(text)[:MAX_TITLE])
