"""A run as JSON."""

from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.runtime.feature import feature_of
from bot.store import budget
from bot.store.report import result_text
from bot.store.tables import Pull, Run


def summary_json(session: Session, run: Run) -> dict[str, Any]:
    """Build the JSON that `ask --json`, `demo --json` and `show --json` print."""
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
        "cost_usd": _rounded(budget.shown_run_cost(session, run.id)),
        "gates": [gate.summary() for gate in verification.gates] if verification else [],
        "verdict": verification.verdict if verification else None,
        "flags": [flag.text() for flag in verification.flags] if verification else [],
        "cost_by_role": {role: _rounded(usd) for role, usd in budget.cost_by_role(session, task.id).items()},
        "rounds": session.scalar(select(Pull.rounds).where(Pull.task_id == task.id, Pull.url == task.pr_url))
        or 0,
        "message": result_text(session, run) if run.result else None,
        **feature_of(task).summary(session, task),
    }


def _rounded(usd: float | None) -> float | None:
    return usd and round(usd, 6)
