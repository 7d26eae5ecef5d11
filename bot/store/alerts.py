"""One DM a day to the operators for each trouble that only they can end."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

import prompts
from bot.domain.problems import Problem
from bot.store import outbox
from bot.store.budget import today

URGENT = ("login_refused", "daily_budget_gone", "disk_low", "multica.key_refused")


def alert(session: Session, operators: Sequence[str], problem: Problem) -> None:
    if problem.code in URGENT or (problem.code == "forge_failed" and problem.facts.get("kind") == "login"):
        text = prompts.say("replies.alert", "en", problem=problem.text())
        for uid in operators:
            outbox.post(session, f"alert:{problem.code}:{today()}:{uid}", f"dm:{uid}", text)
