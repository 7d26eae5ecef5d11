"""One disposable checkout, with the home folder that goes with it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from bot.workspace.folders import remove_folder
from bot.workspace.git import Git
from bot.workspace.sandbox import Cell, Finished, Sandbox

# What running code leaves behind. It stays out of commits even where the repo ignores nothing.
LITTER = """__pycache__/ *.py[co] .pytest_cache/ .mypy_cache/ .ruff_cache/ .hypothesis/ .tox/ *.egg-info/
.venv/ .coverage node_modules/ .DS_Store nohup.out /*.log /target/ /.claude/settings.local.json"""
MAX_FILE_BYTES = 50 * 2**20


@dataclass(frozen=True)
class Worktree:
    folder: Path
    git: Git
    sandbox: Sandbox
    cell: Cell

    @property
    def tree(self) -> Path:
        return self.cell.tree

    @property
    def submodule_records(self) -> Path:
        return self.folder / "submodules"

    async def run(
        self, command: str, *, timeout: float, env: Mapping[str, str] | None = None, merged: bool = True
    ) -> Finished:
        cell = replace(self.cell, env={**self.cell.env, **(env or {})})
        return await self.sandbox.run(command, cell, timeout=timeout, merged=merged)

    async def untracked(self) -> list[str]:
        """New files and wholly new folders, ignored ones too."""
        return await self.git.paths("ls-files", "--others", "--directory")

    async def snapshot(self) -> str:
        """The git tree of the files as they are now."""
        # Git would take a folder where someone ran `git init` for a submodule, and drop its files.
        while nested := [path for path in await self._list("--others") if path.endswith("/")]:
            for marker in (self.tree / path / ".git" for path in nested):
                if marker.is_dir() and not marker.is_symlink():
                    await remove_folder(marker)
                else:
                    marker.unlink()
        # Not `git add`, which runs git inside submodule folders, under their config.
        for action, paths in (
            ("--force-remove", await self._gone()),
            ("--add", await self._present()),
        ):
            listing = b"".join(os.fsencode(path) + b"\0" for path in paths)
            await self.git("update-index", action, "--replace", "-z", "--stdin", stdin=listing)
        return await self.git("write-tree")

    async def _gone(self) -> list[str]:
        return await self.git.paths("diff-files", "--name-only", "--diff-filter=D", "--ignore-submodules=all")

    async def oversized(self) -> list[str]:
        """The files that `snapshot` leaves out for their size."""
        return [path for path in await self._edited() if (self.tree / path).lstat().st_size > MAX_FILE_BYTES]

    async def _present(self) -> list[str]:
        return [path for path in await self._edited() if (self.tree / path).lstat().st_size <= MAX_FILE_BYTES]

    async def _edited(self) -> list[str]:
        edited = await self.git.paths(
            "diff-files", "--name-only", "--diff-filter=d", "--ignore-submodules=all"
        )
        # Git can't store a pipe or a socket.
        storable = [
            path for path in edited if (self.tree / path).is_symlink() or (self.tree / path).is_file()
        ]
        return storable + await self._list("--others")

    async def _list(self, which: str) -> list[str]:
        return await self.git.paths("ls-files", which, "--exclude-standard")
