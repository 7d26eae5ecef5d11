"""What each role hands back. The descriptions are part of its prompt."""

from typing import Literal

from pydantic import BaseModel, Field

from bot.domain.demonstration import Demonstration
from bot.domain.details import ChangeType
from bot.domain.examples import Example
from bot.domain.plan import Comprehension, Draft, Hole, Risk
from bot.environment.recipe import Recipe
from bot.octospec import Learning


class Answer(BaseModel, extra="forbid"):
    summary: str = Field("", description="One to three plain sentences, in the language of the request.")


class Decision(Answer):
    """An answer that lets work through. What it decides has no default, and prose can't stand in for it."""


class PlannerAnswer(Draft, Decision):
    decision: Literal["proceed", "ask", "hole"]
    risk: Risk
    question: str = Field(
        "", description="With `ask`: the one question whose answer would say what done means."
    )
    hole: Hole | None = None


class Evidence(BaseModel):
    item: int = Field(description="The number of an acceptance item.")
    tests: list[str] = Field(description="The names of the tests that show it.")


class CoderAnswer(Answer):
    decision: Literal["done", "hole"] = "done"
    type: ChangeType | None = Field(None, description="The Conventional Commit type of the whole change.")
    subject: str = Field(
        "", description="An imperative English commit subject, under 60 characters, no type."
    )
    evidence: list[Evidence] = []
    shown_by: str = Field(
        "",
        description="Only if nothing needs to change: a shell command, such as one test, that passes now, "
        "and would fail if what was asked were not so or the repo's files were gone.",
    )
    demonstration: Demonstration | None = Field(None, description="Only for a change with no sensible test.")
    no_test: str = Field("", description="Only if neither a test nor a demonstration can show it: why not.")
    left_out: list[str] = Field([], description="What was asked for, or noticed, and not done.")
    learning: Learning | None = Field(None, description="Only a lesson that later changes should follow.")
    hole: Hole | None = None


class Objection(BaseModel, extra="forbid"):
    where: str = Field("", description="File and line.")
    what: str = Field(description="What is wrong, and what would make it right.")


class ItemReview(BaseModel, extra="forbid"):
    item: int = Field(description="The number of an acceptance item.")
    could_pass_without: bool = Field(description="Could its check pass with the behaviour missing?")
    why: str = ""


class ExampleReview(BaseModel, extra="forbid"):
    example: int = Field(description="The number of an independent example that fails.")
    wrong: Literal["code", "example"]
    why: str


class Review(Decision):
    decision: Literal["pass", "fix"]
    items: list[ItemReview] = []
    findings: list[Objection] = Field([], description="Only what must change before this is merged.")
    examples: list[ExampleReview] = []
    shows_request: bool = Field(False, description="With a demonstration: does it show what was asked?")
    entry_points: list[str] = Field(
        [], description="Of the names that nothing calls: those rightly public API."
    )


class Examples(Answer):
    examples: list[Example] = []


class Critique(Decision):
    objections: list[str] = Field(description="Each names a subtask, what is wrong and what to do.")
    risk: Literal["none", "architectural", "load_bearing"] = Field(
        description="Anything but none makes the work wait for a person's approval."
    )
    comprehension: Comprehension | None = Field(None, description="Required with any risk.")


class Findings(Answer):
    report: str = Field("", description="The full findings in Markdown, with file and line for each claim.")


class LineFinding(BaseModel, extra="forbid"):
    path: str = Field(description="The file, from the repo's root.")
    line: int = Field(description="The line's number in the file as it is after the change.")
    text: str = Field(description="What is wrong there, and what would make it right.")


class PullReview(Findings):
    comments: list[LineFinding] = Field(
        [], description="The findings that are about one line. Leave these out of the report."
    )
    keep_private: bool = Field(
        False,
        description="True if the request is a question about the pull request and no call for a review, "
        "or says not to post there.",
    )


class Redesign(Answer):
    options: list[str] = Field(
        [], description="Two or three ways forward, each with its cost, the best first."
    )


class SetupAnswer(Answer):
    recipe: Recipe | None = Field(None, description="Leave it out if the tests can't be run here.")
