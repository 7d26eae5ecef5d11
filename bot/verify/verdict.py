"""What the bot found out about a commit."""

from typing import Any, Literal

from pydantic import BaseModel


class GateResult(BaseModel):
    command: str
    commit: str
    status: int | None  # None: it ran out of time
    output: str
    seconds: float

    @property
    def passed(self) -> bool:
        return self.status == 0

    def summary(self) -> dict[str, Any]:
        return {**self.model_dump(exclude={"output"}), "passed": self.passed}


class Verification(BaseModel):
    commit: str
    verdict: Literal["passed", "failed"]
    gates: list[GateResult]

    @property
    def red(self) -> list[GateResult]:
        return [gate for gate in self.gates if not gate.passed]
