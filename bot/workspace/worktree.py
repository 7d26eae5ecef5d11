"""One disposable checkout, with the home folder that goes with it."""

import asyncio
import filecmp
import os
import stat
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from bot.domain.concurrency import both
from bot.workspace.folders import remove_folder
from bot.workspace.git import Git
from bot.workspace.sandbox import Finished, Sandbox, SandboxSpec
from bot.workspace.scratch import scratch_folder

# What running code leaves behind. It stays out of commits even where the repo ignores nothing.
LEFTOVERS = """__pycache__/ *.py[co] .pytest_cache/ .mypy_cache/ .ruff_cache/ .hypothesis/ .tox/ *.egg-info/
.venv/ .coverage node_modules/ .DS_Store nohup.out /*.log /target/ /.claude/settings.local.json"""
MAX_FILE_BYTES = 50 * 2**20
PATHS_A_CALL = 200


@dataclass(frozen=True)
class Worktree:
    folder: Path
    git: Git
    sandbox: Sandbox
    spec: SandboxSpec

    @property
    def tree(self) -> Path:
        return self.spec.tree

    @property
    def submodule_records(self) -> Path:
        return self.folder / "submodules"

    def with_env(self, **variables: str) -> "Worktree":
        return replace(self, spec=replace(self.spec, env={**self.spec.env, **variables}))

    async def run(
        self, command: str, *, timeout: float, env: Mapping[str, str] | None = None, merged: bool = True
    ) -> Finished:
        spec = self.with_env(**env or {}).spec
        return await self.sandbox.run(command, spec, timeout=timeout, merged=merged)

    async def untracked(self) -> list[str]:
        """New files and wholly new folders, ignored ones too."""
        return await self.git.paths("ls-files", "--others", "--directory")

    async def snapshot(self) -> str:
        """The git tree of the files as they are now."""
        gone, (edited, new) = await both(self._gone(), both(self._edited(), self._new()))
        # Not `git add`, which runs git inside submodule folders, under their config.
        if gone:
            await self.git("update-index", "--force-remove", "-z", "--stdin", stdin=_listed(gone))
            new = await self._new()  # A folder may stand where a file was.
        # Git would take a folder where someone ran `git init` for a submodule, and drop its files.
        while nested := [path for path in new if path.endswith("/")]:
            for marker in (self.tree / path / ".git" for path in nested):
                if marker.is_dir() and not marker.is_symlink():
                    await remove_folder(marker)
                else:
                    marker.unlink()
            new = await self._new()
        present = [path for path in edited + new if not self._is_oversized(path)]
        stored_with_crlf = await self._stored_with_crlf(present)
        await self.git("update-index", "--add", "--replace", "-z", "--stdin", stdin=_listed(present))
        for path in stored_with_crlf:
            file = self.tree / path
            blob = await self.git("hash-object", "-w", "--no-filters", "--", path)
            mode = "100755" if file.stat().st_mode & stat.S_IXUSR else "100644"
            await self.git("update-index", "--cacheinfo", mode, blob, path)
        return await self.git("write-tree")

    async def _stored_with_crlf(self, paths: list[str]) -> list[str]:
        """The files that were committed with CRLF against their attributes. Git would rewrite every line."""
        found = []
        for start in range(0, len(paths), PATHS_A_CALL):
            names = (f":(literal){path}" for path in paths[start : start + PATHS_A_CALL])
            for row in await self.git.paths("ls-files", "--eol", "--", *names):
                endings, _, path = row.partition("\t")
                if endings.split()[:3] == ["i/crlf", "w/crlf", "attr/text"]:
                    found.append(path)
        return found

    async def _gone(self) -> list[str]:
        return await self.git.paths("diff-files", "--name-only", "--diff-filter=D", "--ignore-submodules=all")

    async def oversized(self) -> list[str]:
        """The files that `snapshot` leaves out for their size."""
        edited, new = await both(self._edited(), self._new())
        return list(filter(self._is_oversized, edited + new))

    def _is_oversized(self, path: str) -> bool:
        return (self.tree / path).lstat().st_size > MAX_FILE_BYTES

    async def _edited(self) -> list[str]:
        edited = await self.git.paths(
            "diff-files", "--name-only", "--diff-filter=d", "--ignore-submodules=all"
        )
        # Git can't store a pipe or a socket.
        storable = [
            path for path in edited if (self.tree / path).is_symlink() or (self.tree / path).is_file()
        ]
        return await without_untouched(self.git, storable)

    async def _new(self) -> list[str]:
        return await self.git.paths("ls-files", "--others", "--exclude-standard")


async def without_untouched(git: Git, paths: list[str]) -> list[str]:
    """Leave out the files that are just as a checkout writes them.

    Git calls a file modified when its stored form breaks the repo's attributes, as CRLF under `text` does.
    """
    if not paths or (tree := git.tree) is None:
        return paths
    with scratch_folder() as folder:
        await git("checkout-index", f"--prefix={folder}/", "-z", "--stdin", stdin=_listed(paths))
        return await asyncio.to_thread(
            lambda: [path for path in paths if not _is_same_file(tree / path, Path(folder, path))]
        )


def _is_same_file(one: Path, other: Path) -> bool:
    if any(each.is_symlink() or not each.is_file() for each in (one, other)):
        return False
    same_mode = not (one.stat().st_mode ^ other.stat().st_mode) & stat.S_IXUSR
    return same_mode and filecmp.cmp(one, other, shallow=False)


def _listed(paths: list[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
