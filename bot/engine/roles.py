"""Roles: a prompt, a tool set, caps and an answer schema each. Only the coder's edits are kept."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from bot.engine.answers import (
    Answer,
    CoderAnswer,
    Critique,
    Findings,
    PlannerAnswer,
    Redesign,
    Review,
    SetupAnswer,
)

READING = ("Bash", "Read", "Grep", "Glob")
A = TypeVar("A", bound=Answer)


@dataclass(frozen=True)
class Role(Generic[A]):
    name: str
    answer: type[A]
    turns: int | None = None  # None: `limits.turns`

    @property
    def writes(self) -> bool:
        return self.name in ("coder", "setup")

    @property
    def tools(self) -> tuple[str, ...]:
        return (*READING, "Edit", "Write") if self.writes else READING

    @property
    def schema(self) -> dict[str, Any]:
        return self.answer.model_json_schema() | {"required": ["summary"]}

    def read(self, answer: Any, text: str) -> A:
        try:
            return self.answer.model_validate(answer)
        except ValidationError:
            return self.answer.of_text(text)


PLANNER = Role("planner", PlannerAnswer, turns=40)
REDESIGNER = Role("planner", Redesign, turns=40)
CODER = Role("coder", CoderAnswer)
REVIEWER = Role("reviewer", Review, turns=40)
CRITIC = Role("reviewer", Critique, turns=40)
PULL_REVIEWER = Role("reviewer", Findings, turns=40)
QA = Role("qa", Findings, turns=20)
AUDITOR = Role("auditor", Findings)
SETUP = Role("setup", SetupAnswer, turns=60)
