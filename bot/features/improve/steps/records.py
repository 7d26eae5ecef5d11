"""A loop's record and its repo's memory, in the database."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.features.improve.loop import Loop
from bot.features.improve.steps.gate import Gate
from bot.features.improve.tables import Improvement, Memory
from bot.runtime.active import ActiveRun
from bot.store.progress import aside
from bot.store.tables import Task
from bot.workspace.git import Git

MAX_RECALLED = 20


def loop_of(run: ActiveRun) -> Loop:
    with run.db.read() as session:
        return session.get_one(Improvement, run.task.id).loop


@contextlib.contextmanager
def editing(run: ActiveRun) -> Iterator[tuple[Session, Loop]]:
    with run.write() as session:
        row = session.get_one(Improvement, run.task.id)
        # A copy, because only a new value counts as a change.
        loop = row.loop.model_copy(deep=True)
        yield session, loop
        row.loop = loop


def unpublished(task: Task) -> bool:
    """Whether it has kept work that no pull request shows yet."""
    return task.head is not None and (task.head != task.pushed or task.pr_title is None)


def log(session: Session, run: ActiveRun, kind: str, /, **facts: Any) -> None:
    aside(session, run.id, f"improve.{kind}", **facts)


def recall(run: ActiveRun, kind: str) -> Sequence[Memory]:
    """The latest of what earlier runs on this repo left, each thing once."""
    theirs = (Memory.repo == run.repo.url, Memory.kind == kind, Memory.run_id != run.id)
    with run.db.read() as session:
        latest = session.scalars(select(Memory).where(*theirs).order_by(Memory.id.desc()).limit(1000))
        return list({each.key: each for each in latest}.values())[:MAX_RECALLED]


async def gate_of(run: ActiveRun, generated: Sequence[str] = ()) -> Gate:
    git = (await run.workspace()).git
    # A rule that an earlier run of the task staged is the bot's own writing.
    staged = await git.changed(run.base, run.task.pushed) if run.task.pushed else []
    written = [*generated, *(path for path in staged if path.startswith(".octospec/learnings/"))]
    policy = (await run.policy()).model_copy(update={"generated": written})
    return Gate(await run.workspace(), loop_of(run).eval, policy)


async def restore_commit(run: ActiveRun, commit: str) -> Git:
    """The run's repo, with this candidate's commit back in it if the disk has lost it."""
    git = (await run.workspace()).git
    if not await git.succeeds("cat-file", "-e", commit):
        with run.db.read() as session:
            pack = session.get_one(Improvement, run.task.id).commits
        await git("unpack-objects", "-q", stdin=pack or b"")
    return git
