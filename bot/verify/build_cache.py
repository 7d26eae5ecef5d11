"""Go's build cache, handed from the baseline to later runs, which would each compile the standard library.

Only a base commit's run fills it. Every other run gets a copy, so a change can't poison it.
"""

from pathlib import Path

from filelock import AsyncFileLock

from bot.workspace.folders import copy_folder, remove_folder
from bot.workspace.workspace import Workspace
from bot.workspace.worktree import Worktree


class BuildCache:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.folder = workspace.caches / "go-builds" / workspace.mirror.key

    async def is_awaited(self) -> bool:
        """Whether the baseline is about to fill it for the first time."""
        workspace = self.workspace
        return not self.folder.exists() and "go" in (await workspace.load_runtime()).toolset.versions

    async def lend(self, worktree: Worktree) -> None:
        if (place := _place(worktree)) and not place.exists():
            async with self._lock():
                if self.folder.exists():
                    await copy_folder(self.folder, place)

    async def keep(self, worktree: Worktree) -> None:
        """Save the cache for later runs. Go bounds its size by dropping entries unused for five days."""
        if (place := _place(worktree)) and place.is_dir():
            draft = self.folder.with_suffix(".tmp")
            async with self._lock():
                await remove_folder(draft)
                await copy_folder(place, draft)
                await remove_folder(self.folder)
                draft.rename(self.folder)

    def _lock(self) -> AsyncFileLock:
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        return AsyncFileLock(self.folder.with_suffix(".lock"), run_in_executor=False)


def _place(worktree: Worktree) -> Path | None:
    """Find the worktree's Go cache. None if code in the sandbox has put a link or a file on the way."""
    place = worktree.spec.home.resolve() / ".cache/go-build"
    return None if place.parent.is_symlink() or place.parent.is_file() or place.is_symlink() else place
