"""One DM a day to the operators for each trouble that only they can end."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

import prompts
from bot.domain.problems import Problem
from bot.store import outbox
from bot.store.budget import today

URGENT = ("login_refused", "daily_budget_gone", "disk_low")


def alert(session: Session, operators: Sequence[str], problem: Problem, also: Sequence[str] = ()) -> None:
    """Tell the operators of the problem if it is urgent, or has one of the codes in `also`."""
    is_forge_login = problem.code == "forge_failed" and problem.facts.get("kind") == "login"
    if is_forge_login or problem.code in (*URGENT, *also):
        text = prompts.say("replies.alert", "en", problem=problem.text())
        for uid in operators:
            outbox.post(session, f"alert:{problem.code}:{today()}:{uid}", f"dm:{uid}", text)
