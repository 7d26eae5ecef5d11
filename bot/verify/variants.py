"""Running tests on one small variation of the head after another, in a checkout that keeps its builds."""

import contextlib
from collections.abc import Sequence
from typing import Self

from bot.verify.build_cache import BuildCache
from bot.verify.change import compose
from bot.verify.coverage import measure
from bot.verify.languages.jvm.builds import without_style_checks
from bot.verify.policy import Policy
from bot.verify.selection import Selection
from bot.verify.trial import Trial, run_in
from bot.verify.trial_pool import Files
from bot.workspace.workspace import Workspace
from bot.workspace.worktree import Worktree


class Variants:
    def __init__(self, workspace: Workspace, head: str, policy: Policy) -> None:
        self.workspace, self.head, self.policy = workspace, head, policy
        self._stack = contextlib.AsyncExitStack()
        self._worktree: Worktree | None = None
        self._commit = head

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    async def run(self, files: Files, only: Selection | None, *, seconds: float | None = None) -> Trial:
        """Run the gates on the head with these files instead."""
        policy = self.policy.for_mix(only.gates if only else None, seconds)
        return await run_in(await self._with(files), policy, only=only.tests if only else None)

    async def measure(self, only: Selection, watched: Sequence[str]) -> tuple[Trial, dict[str, list[int]]]:
        """Run some tests on the head itself, and give the lines of the watched files that they ran."""
        return await measure(await self._with({}), self.policy.for_mix(only.gates), only.tests, watched)

    async def _with(self, files: Files) -> Worktree:
        if not self._worktree:
            worktree = await self._stack.enter_async_context(self.workspace.checkout(self.head))
            await BuildCache(self.workspace).lend(worktree)
            # Python takes a file of the same size, written in the same second, for unchanged.
            self._worktree = without_style_checks(worktree.with_env(PYTHONDONTWRITEBYTECODE="1"))
        commit = await compose(self.workspace.git, self.head, files)
        if commit != self._commit:
            await self._worktree.git("reset", "-q", "--hard", commit)
            self._commit = commit
        return self._worktree
