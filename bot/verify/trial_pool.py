"""The runs of one verification: side by side where they can't disturb each other, and each only once."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping
from typing import Self, TypeVar

from bot.verify.baseline import baseline
from bot.verify.change import Version, compose
from bot.verify.policy import Policy
from bot.verify.runners import Watch
from bot.verify.selection import Selection
from bot.verify.trial import Trial, run_trial
from bot.workspace.workspace import Workspace

T = TypeVar("T")
Files = Mapping[str, Version | str]


class TrialPool:
    """Starts the trials of one verification, a few at a time, and cancels what is left at the end."""

    def __init__(self, workspace: Workspace, head: str, policy: Policy, watch: Watch | None = None) -> None:
        self.workspace, self.head, self.policy = workspace, head, policy
        self._slots = asyncio.Semaphore(
            min(4, 1 + (os.cpu_count() or 1)) if workspace.keeps_runs_apart else 1
        )
        self._tasks: list[asyncio.Task[object]] = []
        self.selects = False  # whether a run may leave out the tests that don't concern it
        # For every run alike, so that the tracing can't be what makes a test pass here and fail there.
        self.watch = watch
        self.baseline = self._start(lambda: baseline(workspace, policy))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def run(
        self, files: Files, *, like: Trial | None = None, only: Selection | None = None, traced: bool = True
    ) -> asyncio.Task[Trial]:
        """Start the gates on the head with these files instead.

        Far longer than `like` counts as hanging. Tests that `only` leaves out get their results from it.
        """
        only, watch = only if self.selects else None, self.watch if traced else None
        gates, seconds = only.gates if only else None, 60 + 10 * like.seconds if like else None
        policy = self.policy.for_mix(gates, seconds) if files else self.policy

        async def run() -> Trial:
            commit = await compose(self.workspace.git, self.head, files)
            tests = only.tests if only else None
            trial = await run_trial(
                self.workspace, commit, policy, mixed=bool(files), only=tests, watch=watch
            )
            return await asyncio.to_thread(only.completed, trial, like) if only and like else trial

        return self._start(run)

    def _start(self, work: Callable[[], Awaitable[T]]) -> asyncio.Task[T]:
        async def when_free() -> T:
            async with self._slots:
                return await work()

        self._tasks.append(task := asyncio.create_task(when_free()))
        return task
