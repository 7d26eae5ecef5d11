"""What stops work, in a form that can be stored and told in either language."""

from typing import Any

from pydantic import BaseModel

import prompts


class Problem(BaseModel, frozen=True):
    """Something that stops work.

    `code` names a text in `prompts/chat/problems.toml`, which says who can fix it and how.

    A code such as `model.refused` names one in another catalogue.
    """

    code: str
    facts: dict[str, Any] = {}

    def text(self, language: str = "en") -> str:
        return prompts.say(f"problems.{self.code}", language, **self.facts)


class Stop(Exception):
    """Raised when work can't go on. A run that meets one ends with its problem."""

    def __init__(self, code: str, /, **facts: Any) -> None:
        self.problem = Problem(code=code, facts=facts)

    def __str__(self) -> str:
        return self.problem.text()
