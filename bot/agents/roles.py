"""Roles: a prompt, a tool set, caps and an answer schema each. Only the coder's edits are kept."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from bot.agents.answers import (
    Answer,
    CoderAnswer,
    Critique,
    Decision,
    Examples,
    Findings,
    PlannerAnswer,
    PullReview,
    Redesign,
    Review,
    SetupAnswer,
)
from bot.domain.problems import Stop
from bot.forges import sanitize

MAX_QUOTE = 300
READING = ("Bash", "Read", "Grep", "Glob")
A = TypeVar("A", bound=Answer)


@dataclass(frozen=True)
class Role(Generic[A]):
    name: str
    answer: type[A]
    turns: int | None = None  # None: `limits.turns`
    sees_git: bool = True  # the run's history, with the coder's commits

    @property
    def writes(self) -> bool:
        return self.name in ("coder", "setup")

    @property
    def tools(self) -> tuple[str, ...]:
        return (*READING, "Edit", "Write") if self.writes else READING

    @cached_property
    def schema(self) -> dict[str, Any]:
        schema = self.answer.model_json_schema()
        return schema | {"required": ["summary", *schema.get("required", [])]}

    def read(self, answer: Any, text: str) -> A:
        """Read an answer. Prose stands in for one that doesn't fit the schema, unless the role decides."""
        try:
            return self.answer.model_validate(answer)
        except ValidationError:
            if issubclass(self.answer, Decision):
                raise no_answer(self.name, summary_of(answer) or text) from None
            return self.answer(summary=text)


def summary_of(answer: Any) -> str:
    """What an answer of any shape says in words."""
    match answer:
        case {"summary": str(summary)}:
            return summary
    return ""


def no_answer(role: str, said: str) -> Stop:
    return Stop("model.no_answer", role=role, said=sanitize(" ".join(said.split())[:MAX_QUOTE]))


PLANNER = Role("planner", PlannerAnswer, turns=40)
REDESIGNER = Role("planner", Redesign, turns=40)
CODER = Role("coder", CoderAnswer)
REVIEWER = Role("reviewer", Review, turns=40)
CRITIC = Role("reviewer", Critique, turns=40)
PULL_REVIEWER = Role("reviewer", PullReview, turns=40)
PROBE = Role("probe", Examples, turns=20, sees_git=False)
QA = Role("qa", Findings, turns=20)
AUDITOR = Role("auditor", Findings)
SETUP = Role("setup", SetupAnswer, turns=60)
