"""How far a contract is. A subtask's status is never stored: it follows from the evidence."""

import hashlib
import time
from typing import Literal

from pydantic import BaseModel, Field

from bot.change.contract.terms import Terms
from bot.domain.plan import Subtask

Status = Literal["pending", "in_progress", "done", "failed"]


class Attempt(BaseModel):
    """One run of a subtask's check by the bot: the evidence."""

    id: str
    command: str
    # A recheck follows no call for this subtask: it is of the whole change.
    kind: Literal["work", "recheck"] = "work"
    run: int
    ask: int  # the latest instruction at the time
    commit: str
    status: int | None  # None: it ran out of time
    output: str = ""
    seconds: float = 0
    summary: str = ""  # the coder's account
    at: float = Field(default_factory=time.time)

    @property
    def passed(self) -> bool:
        return self.status == 0


class Critiqued(BaseModel):
    """The critique of one draft of the plan, which a contract counts as iteration 0."""

    name: str
    objections: list[str] = []
    notes: list[str] = []
    at: float = Field(default_factory=time.time)


class Ledger(BaseModel):
    """A contract's terms and evidence, as `Work.contract` holds them."""

    given: Terms | None = None  # by a person, in `folder`
    folder: str | None = None
    given_with: int = 0  # the instruction that brought them
    critiques: list[Critiqued] = []
    attempts: list[Attempt] = []
    conversation: str | None = None  # the key of the subtask that the coder's conversation is about

    def standing(self, asks: set[int]) -> "Ledger":
        """Give the ledger without the terms and evidence of instructions that were withdrawn."""
        ledger = self.model_copy(update={"attempts": [each for each in self.attempts if each.ask in asks]})
        if self.given_with not in asks:
            ledger.given = ledger.folder = None
        return ledger

    def attempts_at(self, subtask: Subtask) -> list[Attempt]:
        return [each for each in self.attempts if (each.id, each.command) == (subtask.id, subtask.verify)]

    def latest(self, subtask: Subtask) -> Attempt | None:
        return next(reversed(self.attempts_at(subtask)), None)

    def tries(self, subtask: Subtask, run: int, ask: int) -> int:
        """Count the attempts at a subtask. A retry, or new words from a person, allow repairs anew."""
        return sum((one.kind, one.run, one.ask) == ("work", run, ask) for one in self.attempts_at(subtask))

    def status(self, subtask: Subtask) -> Status:
        if latest := self.latest(subtask):
            return "done" if latest.passed else "failed"
        return "in_progress" if self.conversation == key_of(subtask) else "pending"

    def unfinished(self, subtasks: list[Subtask]) -> list[Subtask]:
        return [each for each in subtasks if self.status(each) != "done"]

    def next_of(self, subtasks: list[Subtask]) -> Subtask | None:
        left = {each.id: each for each in self.unfinished(subtasks)}
        return next((each for each in left.values() if left.keys().isdisjoint(each.depends_on)), None)


def key_of(subtask: Subtask) -> str:
    """Identify a subtask by its id and its check, since a later revision may reword it."""
    return hashlib.sha256(f"{subtask.id}\0{subtask.verify}".encode()).hexdigest()[:12]
