"""How a run ends."""

from enum import StrEnum

from pydantic import BaseModel

from bot.domain.kinds import ResultShape
from bot.domain.problems import Problem
from bot.domain.verdict import GateResult, Verification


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
    "unsafe": Outcome.SAFETY,
    "secret_in_text": Outcome.SAFETY,
    "spec_hole": Outcome.SPEC_GAP,
    "contract.spec_gap": Outcome.SPEC_GAP,
    "model.no_answer": Outcome.UNVERIFIABLE,
    "model.not_shown": Outcome.UNVERIFIABLE,
    "nothing_proven": Outcome.UNVERIFIABLE,
    "diff_too_large": Outcome.BUDGET,
    "over_role_cap": Outcome.BUDGET,
    "over_budget": Outcome.BUDGET,
    "model.over_tokens": Outcome.BUDGET,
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
    is_reply: bool = False  # the coder answered, and changed nothing
    learned: str | None = None
    risk: str = "none"


class Result(BaseModel):
    outcome: Outcome
    shape: str = ResultShape.STOPPED.value  # or a shape that a feature adds
    problem: Problem | None = None
    summary: str = ""
    report: str = ""
    delivery: Delivery | None = None
    verification: Verification | None = None
    gaps: list[Problem] = []
    repairs: int = 0
    e2e: list[GateResult] = []

    @classmethod
    def stopped(cls, problem: Problem) -> "Result":
        return cls(outcome=OUTCOME_OF.get(problem.code, Outcome.BLOCKED), problem=problem)
