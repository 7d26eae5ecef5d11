"""When a repo's set-up is due again, and the cache of what it made."""

import hashlib
import json
import re
import uuid
from collections.abc import Awaitable, Callable
from pathlib import Path, PurePosixPath

from filelock import AsyncFileLock
from pydantic import BaseModel

from bot.domain.problems import Problem
from bot.workspace.folders import remove_folder
from bot.workspace.worktree import Worktree

KEPT_PER_REPO = 3

# What installing dependencies leaves in a tree. Anything else may have been built from one commit's code.
DEPENDENCIES = re.compile(
    r"(?:^|/)(?:node_modules|\.venv|target|__pycache__|\.gradle|\.yarn|\.husky|[^/]*\.egg-info)/"
)
MANIFESTS = """go.mod go.sum go.work Cargo.toml package.json package-lock.json npm-shrinkwrap.json pnpm-*.yaml
pyproject.toml setup.py setup.cfg Pipfile *requirements*.txt requirements/*.txt constraints*.txt Gemfile
*.gemspec composer.json pom.xml *.gradle *.gradle.kts *.csproj mix.exs *.lock *.lockb"""


def is_manifest(path: str) -> bool:
    # Git lists a new folder with a slash at its end, and `.gradle/` is no build file.
    return not path.endswith("/") and any(map(PurePosixPath(path).match, MANIFESTS.split()))


class SetupResult(BaseModel):
    hosts: list[str] = []
    made: list[str] = []
    failed: dict[str, Problem] = {}  # by project, where others were set up
    underlay: Path | None = None  # where it lies, if worktrees overlay it and hold no copy


class SetupCache:
    """What set-up left in the tree and in the home folder.

    An entry is for one base commit. If it holds only dependencies, it serves every commit with its manifests.
    """

    def __init__(self, folder: Path, commit: str, manifests: str | None, *inputs: object) -> None:
        def entry(key: str) -> Path:
            return folder / hashlib.sha256(json.dumps([key, *inputs]).encode()).hexdigest()[:16]

        self._own, self._shared = entry(commit), entry(manifests or commit)
        self.entry = self._own

    async def fill(
        self, user: Path, build: Callable[[], Awaitable[tuple[Worktree, SetupResult]]]
    ) -> SetupResult:
        """Make the entry unless it is there. It stays for as long as the folder `user` exists."""
        self.entry.parent.mkdir(parents=True, exist_ok=True)
        async with AsyncFileLock(self.entry.parent / "lock", run_in_executor=False):
            self.entry = self._shared if (self._shared / "result.json").exists() else self._own
            if not (self.entry / "result.json").exists():
                worktree, result = await build()
                only_dependencies = all(
                    DEPENDENCIES.search(path) or is_manifest(path) for path in result.made
                )
                self.entry = self._shared if only_dependencies else self._own
                await remove_folder(self.entry)
                self._keep(worktree, result)
                await remove_folder(worktree.folder)
            for link in self.entry.glob("user-*"):
                if not link.exists() or link.readlink() == user:
                    link.unlink()
            (self.entry / f"user-{uuid.uuid4().hex}").symlink_to(user)
            await self._evict()
            return SetupResult.model_validate_json((self.entry / "result.json").read_bytes())

    def _keep(self, worktree: Worktree, result: SetupResult) -> None:
        (self.entry / "tree").mkdir(parents=True)
        for path in result.made:
            (self.entry / "tree" / path).parent.mkdir(parents=True, exist_ok=True)
            (worktree.tree / path).rename(self.entry / "tree" / path)
        worktree.spec.home.rename(self.entry / "home")
        # Written last and whole: an entry without it is a crashed attempt.
        draft = self.entry / "result.tmp"
        draft.write_text(result.model_dump_json())
        draft.rename(self.entry / "result.json")

    async def _evict(self) -> None:
        entries = [path for path in self.entry.parent.iterdir() if path.is_dir()]
        for entry in sorted(entries, key=lambda path: path.stat().st_mtime)[:-KEPT_PER_REPO]:
            if not any(link.exists() for link in entry.glob("user-*")):
                await remove_folder(entry)
