"""What the bot found out about a commit."""

from typing import Any, Literal

from pydantic import BaseModel

import prompts
from bot.domain.demonstration import Shown
from bot.domain.examples import TriedExample

ChangeClass = Literal["behavior", "refactor", "tests", "docs", "chore"]
# No plan can claim "mechanical". It is for a revert or a merge that git made and nobody added to.
JudgedAs = Literal[ChangeClass, "mechanical"]
Verdict = Literal["proven", "passed", "shown", "unproven", "failed", "unsafe"]


class Finding(BaseModel):
    """Something that the verifier found. `code` names a text in `prompts/chat/findings.toml`."""

    code: str
    facts: dict[str, Any] = {}
    subjects: list[str] = []  # the paths and test names that it is about

    def text(self, language: str = "en") -> str:
        names = prompts.say("findings.names", language, subjects=self.subjects)
        return prompts.say(
            f"findings.{self.code}", language, subjects=self.subjects, names=names, **self.facts
        )


class Counts(BaseModel):
    passed: int
    failed: int
    skipped: int


class GateResult(BaseModel):
    command: str
    commit: str
    status: int | None  # None: it ran out of time
    output: str
    seconds: float
    log: str = ""  # for `octo-code log`
    counts: Counts | None = None  # None: only the exit status is known
    failures: list[tuple[str, str]] = []  # test and message, for those that the change caused
    diagnostics: list[str] = []  # those that the change added to a gate that was red before
    excused: bool = False  # red only for tests or diagnostics that the base has too
    hollow: bool = False  # exit status 0, though tests failed or the runner stopped halfway

    @property
    def passed(self) -> bool:
        return self.excused or (self.status == 0 and not self.hollow)

    def summary(self) -> dict[str, Any]:
        shown = {"command", "commit", "status", "seconds", "counts", "excused"}
        return {**self.model_dump(include=shown), "passed": self.passed}


class Check(BaseModel):
    name: str
    status: Literal["passed", "failed", "noted", "skipped"]
    detail: str = ""


class Verification(BaseModel):
    commit: str
    change_class: JudgedAs = "behavior"
    verdict: Verdict
    gates: list[GateResult] = []
    reasons: list[Finding] = []  # why it is unproven, failed or unsafe
    flags: list[Finding] = []  # weakened checks
    notes: list[Finding] = []  # for the reviewer
    proving: list[str] = []  # tests that fail without the change and pass with it
    passing: list[str] = []  # the change's new or edited tests that pass
    unwired: list[str] = []  # new functions and classes that only tests refer to
    # For each changed file that was measured, the changed lines that a proving test ran.
    executed: dict[str, list[int]] = {}
    checks: list[Check] = []
    shown: Shown | None = None  # the demonstration that stands in for proof
    examples: list[TriedExample] = []  # the probe's

    @property
    def examples_held(self) -> int:
        """How many independent examples pass with the change and fail without it."""
        return sum(each.shows_change for each in self.examples)

    @property
    def red(self) -> list[GateResult]:
        return [gate for gate in self.gates if not gate.passed]

    @property
    def accepted(self) -> bool:
        return self.verdict in ("proven", "passed") and not self.flags
