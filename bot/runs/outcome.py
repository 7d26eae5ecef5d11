"""How a run ends."""

from enum import StrEnum

from pydantic import BaseModel

from bot.problems import Problem
from bot.verify.verdict import Verification


class Outcome(StrEnum):
    SUCCEEDED = "Succeeded"
    UNVERIFIABLE = "FailedUnverifiable"
    BLOCKED = "FailedBlocked"
    BUDGET = "FailedBudget"
    SAFETY = "FailedSafety"
    SPEC_GAP = "FailedSpecGap"
    ABORTED = "AbortedByHuman"


# Any other problem is something in the way.
OUTCOME_OF = {
    "cancelled": Outcome.ABORTED,
    "rejected": Outcome.ABORTED,
    "over_budget": Outcome.BUDGET,
    "over_turns": Outcome.BUDGET,
    "over_time": Outcome.BUDGET,
    "user_budget_gone": Outcome.BUDGET,
    "daily_budget_gone": Outcome.BUDGET,
}


class Size(BaseModel):
    files: int
    added: int
    removed: int


class Delivery(BaseModel):
    """What was pushed."""

    branch: str
    commit: str
    size: Size
    pr_url: str | None = None
    updated: bool = False


class Result(BaseModel):
    outcome: Outcome
    problem: Problem | None = None
    summary: str = ""
    report: str = ""
    delivery: Delivery | None = None
    verification: Verification | None = None
    gaps: list[Problem] = []
    repairs: int = 0

    @classmethod
    def stopped(cls, problem: Problem) -> "Result":
        return cls(outcome=OUTCOME_OF.get(problem.code, Outcome.BLOCKED), problem=problem)
