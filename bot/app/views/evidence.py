"""What the bot found out about a commit, in the reader's language."""

from collections.abc import Sequence

from pydantic import BaseModel

from bot.domain.demonstration import Shown
from bot.domain.examples import TriedExample
from bot.domain.verdict import Counts, GateResult, Verdict, Verification


class GateView(BaseModel):
    command: str
    passed: bool
    status: int | None
    excused: bool
    counts: Counts | None
    seconds: float
    output: str


class EvidenceView(BaseModel):
    commit: str
    verdict: Verdict
    gates: list[GateView]
    reasons: list[str]
    flags: list[str]
    notes: list[str]
    proving: list[str]
    executed: dict[str, list[int]]
    shown: Shown | None
    examples: list[TriedExample]

    @property
    def failing_examples(self) -> list[TriedExample]:
        """List the examples that fail, and that the reviewer has not found wrong."""
        return [each for each in self.examples if not (each.on_head or each.dismissal)]


def gates_of(results: Sequence[GateResult]) -> list[GateView]:
    """List the gates, with those that failed first."""
    return [
        GateView.model_validate(each, from_attributes=True)
        for each in sorted(results, key=lambda it: it.passed)
    ]


def evidence_of(verification: Verification, language: str) -> EvidenceView:
    findings = {"reasons": verification.reasons, "flags": verification.flags, "notes": verification.notes}
    texts = {name: [each.text(language) for each in found] for name, found in findings.items()}
    return EvidenceView.model_validate(dict(verification) | texts | {"gates": gates_of(verification.gates)})
