"""What a feature adds to the bot, and the list of the features that are registered.

The command line imports this module at every start, so it loads a feature's code only on first use.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

from bot.domain.kinds import TaskKind

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

    from bot.config import Repo
    from bot.domain.access import Rights
    from bot.domain.outcome import Result
    from bot.domain.request import Asker
    from bot.runtime.active import ActiveRun
    from bot.runtime.agent import RemoteAgent
    from bot.runtime.operation import Actor, Operation
    from bot.runtime.probes import Probe, Query
    from bot.runtime.services import Services
    from bot.runtime.worker import Worker
    from bot.store.tables import Run, Task, Wait
    from bot.store.waits import Waiting
    from bot.workspace.git import Git

REGISTERED: list[str] = []


def _nothing(*_: object) -> None:
    return None


async def _skip(*_: object) -> None:
    return None


@dataclass(frozen=True, kw_only=True)
class Feature:
    """Every field is optional. A function that is given a session runs inside the caller's transaction."""

    # By the kind of task that each carries out.
    flows: Mapping[str, Callable[[int], Awaitable[Result | Waiting]]] = field(default_factory=dict)
    # Added to the table of operations.
    operations: Sequence[Operation] = ()
    # Plays the roles that the config gives to it, in place of Claude Code.
    agent: RemoteAgent | None = None
    # A sentence that tells the dispatcher which messages are for this feature.
    hint: str = ""
    # What `help` lists of the commands that it reads in chat.
    slash_commands: Sequence[str] = ()
    # The codes of its problems that operators are alerted to, and of those that leave a change unreviewed.
    alerts: Sequence[str] = ()
    no_review: Sequence[str] = ()

    # Hooks around a run: once a repo's preflight has passed (with the name of the flow), once the flow has
    # ended or begun to wait, and once that is stored.
    before_flow: Callable[[ActiveRun, str], Awaitable[None]] = _skip
    after_flow: Callable[[ActiveRun, Result | Waiting], Awaitable[None]] = _skip
    after_report: Callable[[ActiveRun], Awaitable[None]] = _skip

    # The doctor's checks of this machine, and of a repo at its base commit.
    host_probes: Callable[[Services, Query], Iterable[Probe]] = lambda services, query: ()
    repo_probes: Callable[[Services, Repo, Git, str], Iterable[Probe]] = lambda services, repo, git, base: ()

    # Given each task that a request opens, with its repo and text. It may make the task one of its own kind.
    claim_task: Callable[[Session, Task, Repo, str], None] = _nothing
    # Called on every worker before it starts the runs that are due.
    tick: Callable[[Worker, Session], None] = _nothing
    # Jobs that one of the servers runs, each with its cron expression, and once when a server takes the lead.
    schedules: Mapping[Callable[[Worker], Awaitable[None]], str] = field(default_factory=dict)
    # Erase what the feature stores of a task's text, and what it stored before a given time.
    erase: Callable[[Session, Task], None] = _nothing
    expire: Callable[[Session, float], None] = _nothing

    # The rest is asked only about tasks of the kinds in `flows`.
    # More keys for the task's JSON summary.
    summary: Callable[[Session, Task], dict[str, Any]] = lambda session, task: {}
    # More for the task's page in the console, given the wait that it shows. The page includes `template`,
    # shows a wait as `wait_title` (a text key) and `wait_text`, and asks for a retry's hint if `takes_hint`.
    details: Callable[[Session, Task, Wait | None], dict[str, Any]] = lambda session, task, wait: {}
    # For a task with no repo of its own: which repos it acted on, and who may decide its waits.
    repos_touched: Callable[[Session, int], list[str]] = lambda session, task_id: []
    may_review: Callable[[Session, Rights, Asker, Task], bool] = lambda session, rights, asker, task: False
    # Answer a wait of its own kind with "approve" or "reject" and a comment. Gives the reply's text key.
    decide: Callable[[Worker, Session, Actor, Wait, str, str], str] = lambda *_: "replies.nothing_waits"
    # The comment that a wait was answered with.
    comment_on: Callable[[Session, Task, Wait], str] = lambda session, task, wait: ""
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
    # Commands that only list tasks shouldn't pay for loading the features.
    candidates = [] if task.kind in tuple(TaskKind) else features()
    return next((each for each in candidates if task.kind in each.flows), Feature())
