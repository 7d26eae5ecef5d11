"""Ending a run: its outcome is written once, together with the messages that tell of it."""

import time
from typing import Any

from sqlalchemy import update
from sqlalchemy.orm import Session

import prompts
from bot.access import may_hear
from bot.config import Config, Repo
from bot.runs import budget, outbox
from bot.runs.outcome import Outcome, Result
from bot.runs.progress import note, remarks
from bot.runs.tables import Run, State, Task, Wait


def repo_of(task: Task, config: Config) -> Repo | None:
    return task.own_repo or config.repos.get(task.repo)


def end_run(session: Session, config: Config, run: Run, result: Result) -> None:
    if run.result:
        return
    run.state, run.result, run.ended_at = State.ENDED, result, time.time()
    session.execute(update(Wait).where(Wait.run_id == run.id).values(expires_at=None))
    note(session, run, "ended", outcome=result.outcome.value)
    announce(session, config, run, f"result:{run.id}", result_text(session, run))
    if result.report:
        outbox.post(session, f"report:{run.id}", outbox.place_of(run), result.report, task=run.task)
    if result.outcome is Outcome.SUCCEEDED and result.delivery:
        text = prompts.say("results.review_wanted", run.request.language, **_facts(session, run))
        tell_reviewers(session, config, run, f"review:{run.task_id}:{result.delivery.branch}", text)


def announce(session: Session, config: Config, run: Run, key: str, text: str) -> None:
    """Tell each of the run's notify targets once. Only the place where it was asked gets a mention."""
    task, place = run.task, outbox.place_of(run)
    outbox.post(session, key, place, text, task=task, mention=run.request.asker)
    repo = None if task.own_repo else repo_of(task, config)
    configured = [target for target in config.notify.targets if repo and may_hear(target, repo)]
    for target in dict.fromkeys([task.thread, *configured]):
        if target != place and not outbox.is_terminal(target):
            outbox.post(session, f"{key}:{target}", target, text, task=task)


def tell_reviewers(session: Session, config: Config, run: Run, key: str, text: str) -> None:
    repo = repo_of(run.task, config)
    for target in (f"dm:{reviewer.octo}" for reviewer in (repo.reviewers if repo else []) if reviewer.octo):
        if target not in (outbox.place_of(run), *config.notify.targets):
            outbox.post(session, f"{key}:{target}", target, text, task=run.task)


def result_text(session: Session, run: Run) -> str:
    assert run.result
    if run.result.problem:
        shape = "stopped"
    elif run.result.delivery:
        shape = "ready" if run.result.outcome is Outcome.SUCCEEDED else "draft"
    else:
        shape = "nothing_to_change" if run.task.kind == "change" else "answered"
    return prompts.say(f"results.{shape}", run.request.language, **_facts(session, run))


def summary_json(session: Session, run: Run) -> dict[str, Any]:
    """What `ask --json`, `demo --json` and `show --json` print."""
    task, delivery = run.task, run.result.delivery if run.result else None
    verification = run.verification
    return {
        "id": task.name,
        "outcome": run.result.outcome.value if run.result else None,
        "state": run.state,
        "repo": task.repo,
        "branch": task.branch if task.pushed else None,
        "commit": delivery.commit if delivery else task.pushed,
        "pr_url": task.pr_url,
        "cost_usd": round(budget.run_cost(session, run.id), 6),
        "gates": [gate.summary() for gate in verification.gates] if verification else [],
        "verdict": verification.verdict if verification else None,
        "rounds": 0,
        "message": result_text(session, run) if run.result else None,
    }


def _facts(session: Session, run: Run) -> dict[str, Any]:
    language, terminal = run.request.language, run.request.asker.via == "terminal"
    return {
        "task": run.task,
        "result": run.result,
        "asker": run.request.asker,
        "who": "" if terminal else f"@{run.request.asker.name} ",
        "terminal": terminal,
        "cap": run.cap,
        "seconds": run.active_seconds,
        "usd": budget.run_cost(session, run.id),
        "problem": run.result.problem.text(language) if run.result and run.result.problem else "",
        "gaps": [gap.text(language) for gap in run.result.gaps] if run.result else [],
        "remarks": [each.text(language) for each in remarks(session, run.id)],
    }
