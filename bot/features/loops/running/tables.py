"""What a loop's task pins, and what each of its nodes gave."""

import time
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from bot.domain.request import Asker
from bot.features.loops.graph import Definition
from bot.store.tables import Model, Table

# The kind of wait of a review node.
LOOP_REVIEW = "looping.review"


class LoopRun(Table):
    """One for each task of kind `loop`. Resuming gives the task another run, which goes on from its steps."""

    __tablename__ = "loop_runs"

    task_id: Mapped[int] = mapped_column(ForeignKey("tasks.id"), primary_key=True)
    slug: Mapped[str] = mapped_column(index=True)
    version: Mapped[int | None]  # None: a test of the draft
    definition: Mapped[Definition] = mapped_column(Model(Definition))
    inputs: Mapped[dict[str, Any]]
    starter: Mapped[Asker] = mapped_column(Model(Asker))  # whose rights it has, whoever resumes it
    request_key: Mapped[str | None] = mapped_column(unique=True)

    @property
    def is_persons_test(self) -> bool:
        """Whether it is a test that a person started. One from a terminal may be an agent's."""
        return self.version is None and self.starter.via != "terminal"


class StepState(StrEnum):
    RUNNING = "running"
    WAITING = "waiting"
    DONE = "done"
    FAILED = "failed"


class Step(Table):
    """One visit to a node. Once it is done it never changes."""

    __tablename__ = "loop_steps"
    __table_args__ = (UniqueConstraint("task_id", "node", "iteration", name="one_result_a_visit"),)

    task_id: Mapped[int] = mapped_column(ForeignKey("tasks.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    node: Mapped[str]
    iteration: Mapped[int]
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"))
    state: Mapped[str] = mapped_column(default=StepState.RUNNING, index=True)
    port: Mapped[str | None]
    output: Mapped[dict[str, Any] | None]
    details: Mapped[dict[str, Any]] = mapped_column(default=dict)
    error: Mapped[str | None]
    # What it waits for, unless that is a person.
    due_at: Mapped[float | None]
    child_id: Mapped[int | None] = mapped_column(ForeignKey("runs.id"))
    began_at: Mapped[float] = mapped_column(default=time.time)
    ended_at: Mapped[float | None]

    def finish(self, output: dict[str, Any], port: str = "next") -> None:
        self.state, self.output, self.port, self.ended_at = StepState.DONE, output, port, time.time()

    def fail(self, error: str) -> None:
        self.state, self.error, self.ended_at = StepState.FAILED, error, time.time()


class Upload(Table):
    """A large input, staged for a run."""

    __tablename__ = "loop_uploads"

    id: Mapped[str] = mapped_column(primary_key=True)
    owner: Mapped[str]
    content: Mapped[bytes]
    created_at: Mapped[float] = mapped_column(default=time.time)
