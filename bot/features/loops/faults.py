"""What is wrong with a loop or a value, in a form that can be told in either language."""

from dataclasses import dataclass
from typing import Any

from bot.domain.problems import Problem


def problem(code: str, /, **facts: Any) -> Problem:
    """`code` names a text in `prompts/chat/faults.toml`, which also says how to mend it."""
    return Problem(code=f"faults.{code}", facts=facts)


@dataclass(frozen=True)
class Fault:
    node: str | None  # None: of the loop as a whole
    problem: Problem

    def text(self, language: str = "en") -> str:
        message = self.problem.text(language)
        return f"{self.node}: {message}" if self.node else message

    def as_json(self, language: str) -> dict[str, str | None]:
        return {"node": self.node, "message": self.problem.text(language)}


class BadValue(Exception):
    """A value is missing, too large or of the wrong type."""

    def __init__(self, code: str, /, **facts: Any) -> None:
        self.problem = problem(code, **facts)

    def __str__(self) -> str:
        return self.problem.text()
