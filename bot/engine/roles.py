"""Roles: a prompt, a tool set and an answer schema each."""

from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

ChangeType = Literal["feat", "fix", "docs", "refactor", "test", "chore", "perf"]
READING = ("Bash", "Read", "Grep", "Glob")


class Answer(BaseModel):
    summary: str = Field("", description="One to three plain sentences, in the language of the request.")


class CoderAnswer(Answer):
    type: ChangeType | None = Field(None, description="The Conventional Commit type of the whole change.")
    subject: str = Field(
        "", description="An imperative English commit subject, under 60 characters, no type."
    )


class Findings(Answer):
    report: str = Field("", description="The full findings in Markdown, with file and line for each claim.")


A = TypeVar("A", bound=Answer)


@dataclass(frozen=True)
class Role(Generic[A]):
    name: str
    answer: type[A]
    writes: bool = False

    @property
    def tools(self) -> tuple[str, ...]:
        return (*READING, "Edit", "Write") if self.writes else READING

    @property
    def schema(self) -> dict[str, Any]:
        return self.answer.model_json_schema() | {"required": ["summary"]}

    def read(self, answer: Any, text: str) -> A:
        """A model may end with plain text although it was given a schema."""
        try:
            return self.answer.model_validate(answer)
        except ValidationError:
            return self.answer(summary=text)


CODER = Role("coder", CoderAnswer, writes=True)
AUDITOR = Role("auditor", Findings)
