"""The plan of a change. It is fixed before the code exists, and only the planner revises it."""

from typing import Literal

from pydantic import BaseModel, Field

from bot.domain.verdict import ChangeClass, Finding

Tier = Literal["trivial", "lite", "full"]
Risk = Literal["none", "p0", "architectural", "load_bearing"]


class Criterion(BaseModel):
    text: str = Field(description="One observable behaviour, with concrete values.")
    check: str = Field("", description="The test or command that fails if that behaviour is missing.")


class Subtask(BaseModel, coerce_numbers_to_str=True, str_strip_whitespace=True):
    id: str = Field(description="Short and unique, such as S1. Keep it in later revisions.")
    title: str
    criterion_ref: int | list[int] = Field([], description="The number of the acceptance item it serves.")
    verify: str = Field(
        "", description="One line of shell, run at the repo's root, that fails until this subtask is done."
    )
    depends_on: list[str] = Field([], description="The ids of the subtasks that must be done first.")

    @property
    def criteria(self) -> list[int]:
        return self.criterion_ref if isinstance(self.criterion_ref, list) else [self.criterion_ref]


class Announcement(BaseModel):
    what: str = Field(description="The exact path of a file, or the name of a test.")
    reason: str

    def covers(self, flag: Finding) -> bool:
        named = self.what.strip()
        return bool(self.reason.strip()) and any(
            named in (each, each.rpartition("::")[2]) for each in flag.subjects
        )


class Comprehension(BaseModel):
    what_changes: str = Field(description="Which load-bearing behaviour changes, and how.")
    why_safe: str = Field(description="Why that is safe, and how we know.")
    breaks_first: str = Field(description="What breaks first if it is wrong.")


class Hole(BaseModel):
    """A contradiction between the request and an existing test or a load-bearing rule."""

    path: str = Field(description="The test's file, or the rule's id.")
    test: str = Field("", description="The test's name; empty for a rule.")
    quote: str = Field(description="The line that the request contradicts, copied exactly.")
    why: str = Field(description="Why both can't hold.")
    proposal: str = Field(description="How to change the request, the test or the rule.")


class Draft(BaseModel):
    """The part that the planner writes."""

    size: Literal["lite", "full"] = Field(
        "lite", description="full: large, or a schema, API or security surface."
    )
    risk: Risk = "none"
    change_class: ChangeClass = Field(
        "behavior", description="Anything but behavior only if no behaviour changes."
    )
    acceptance: list[Criterion] = []
    no_test: str = Field(
        "", description="Only if no test is sensible, as for a log line, a colour or a speed-up: why not."
    )
    files: list[str] = Field([], description="The files that will be edited or added, tests too.")
    touches: list[str] = Field([], description="Which of the listed tags the change touches.")
    out_of_scope: list[str] = Field([], description="What must not be touched.")
    announced: list[Announcement] = Field(
        [], description="Tests to remove or loosen; gate, CI or rule files to edit."
    )
    discovery: str = Field("", description="What you found in the code, in a few lines.")
    design: str = Field("", description="For full: the design decision, and what you rejected.")
    test_strategy: str = Field("", description="For full.")
    subtasks: list[Subtask] = Field([], description="For full, where the work is more than one step.")
    comprehension: Comprehension | None = Field(None, description="Required with any risk.")


class Plan(Draft):
    revision: int
    tier: Tier
    goal: str
    base: str  # the commit that it was written against
    load_bearing: list[str] = []  # ids of rules, from the index
    chore: str | None = None  # for trivial: typo, docs, lint or bump

    def announces(self, flag: Finding) -> str | None:
        """Find the reason that the plan gives for this flag."""
        return next((each.reason for each in self.announced if each.covers(flag)), None)
