"""What a feature adds to the bot, and the list of the features that are registered.

The command line imports this module at every start, so it loads a feature's code only on first use.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

    from bot.domain.access import Rights
    from bot.domain.outcome import Result
    from bot.domain.request import Asker
    from bot.runtime.operation import Operation
    from bot.runtime.worker import Worker
    from bot.store.tables import Run, Task
    from bot.store.waits import Waiting

REGISTERED: list[str] = []


def _nothing(*_: object) -> None:
    return None


@dataclass(frozen=True, kw_only=True)
class Feature:
    """Every field is optional. A function that is given a session runs inside the caller's transaction."""

    # By the kind of task that each carries out.
    flows: Mapping[str, Callable[[int], Awaitable[Result | Waiting]]] = field(default_factory=dict)
    operations: Sequence[Operation] = ()

    # Called on every worker before it starts the runs that are due.
    tick: Callable[[Worker, Session], None] = _nothing
    # Endless loops, which the leading worker runs.
    upkeep: Sequence[Callable[[Worker], Awaitable[None]]] = ()
    # Erase what the feature stores of a task's text, and what it stored before a given time.
    erase: Callable[[Session, Task], None] = _nothing
    expire: Callable[[Session, float], None] = _nothing

    # The rest is asked only about tasks of the kinds in `flows`.
    # More keys for the task's JSON summary.
    summary: Callable[[Session, Task], dict[str, Any]] = lambda session, task: {}
    # For a task with no repo of its own: which repos it acted on, and who may decide its waits.
    repos_touched: Callable[[Session, int], list[str]] = lambda session, task_id: []
    may_review: Callable[[Session, Rights, Asker, Task], bool] = lambda session, rights, asker, task: False
    # How often the run has waited by design, which doesn't count towards the limit on restarts.
    count_waits: Callable[[Session, Run], int] = lambda session, run: 0
    # Whether a run that waits or has ended still has work under way that a terminal should stay for.
    goes_on: Callable[[Session, Run], bool] = lambda session, run: False


def register(name: str) -> None:
    """Add the feature that `bot/features/<name>/feature.py` defines as `FEATURE`."""
    REGISTERED.append(name)


def features() -> list[Feature]:
    """Load the registered features."""
    return [import_module(f"bot.features.{name}.feature").FEATURE for name in REGISTERED]


def feature_of(task: Task) -> Feature:
    """Find the feature that carries out this task. For any other task, give one that adds nothing."""
    return next((each for each in features() if task.kind in each.flows), Feature())
