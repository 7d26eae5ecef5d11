"""A repo's set-up: which commands it is, when it is due again, and the cache of what it made."""

import hashlib
import json
import uuid
from collections.abc import Awaitable, Callable, Collection
from pathlib import Path, PurePosixPath

from filelock import AsyncFileLock
from pydantic import BaseModel

from bot.workspace.folders import remove_folder
from bot.workspace.worktree import Worktree

KEPT_PER_REPO = 3

# For a repo that names no set-up. Within a group, the first file that exists decides.
USUAL = [
    {"go.mod": "go mod download"},
    {"Cargo.toml": "cargo fetch"},
    {"uv.lock": "uv sync --frozen"},
    {
        "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
        "yarn.lock": "yarn install --frozen-lockfile",
        "package-lock.json": "npm ci --no-audit --no-fund",
        "package.json": "npm install --no-package-lock --no-audit --no-fund",
    },
]
MANIFESTS = """go.mod go.sum go.work Cargo.toml package.json package-lock.json npm-shrinkwrap.json pnpm-*.yaml
pyproject.toml setup.py setup.cfg Pipfile *requirements*.txt requirements/*.txt constraints*.txt Gemfile
*.gemspec composer.json pom.xml *.gradle *.gradle.kts *.csproj mix.exs *.lock *.lockb"""


def usual_setup(files: Collection[str]) -> list[str]:
    found = (next((command for name, command in group.items() if name in files), None) for group in USUAL)
    return [command for command in found if command]


def is_manifest(path: str) -> bool:
    return any(PurePosixPath(path).match(pattern) for pattern in MANIFESTS.split())


class SetupResult(BaseModel):
    hosts: list[str] = []
    made: list[str] = []
    underlay: Path | None = None  # where it lies, if worktrees overlay it and hold no copy


class SetupCache:
    """What set-up left in the tree and in the home folder, for one base commit."""

    def __init__(self, folder: Path, *inputs: object) -> None:
        self.entry = folder / hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:16]

    async def fill(
        self, user: Path, build: Callable[[], Awaitable[tuple[Worktree, SetupResult]]]
    ) -> SetupResult:
        """Make the entry unless it is there. It stays for as long as the folder `user` exists."""
        self.entry.parent.mkdir(parents=True, exist_ok=True)
        record = self.entry / "result.json"
        async with AsyncFileLock(self.entry.parent / "lock", run_in_executor=False):
            if not record.exists():
                await remove_folder(self.entry)
                worktree, result = await build()
                self._keep(worktree, result)
                await remove_folder(worktree.folder)
            for link in self.entry.glob("user-*"):
                if not link.exists() or link.readlink() == user:
                    link.unlink()
            (self.entry / f"user-{uuid.uuid4().hex}").symlink_to(user)
            await self._evict()
            return SetupResult.model_validate_json(record.read_bytes())

    def _keep(self, worktree: Worktree, result: SetupResult) -> None:
        (self.entry / "tree").mkdir(parents=True)
        for path in result.made:
            (self.entry / "tree" / path).parent.mkdir(parents=True, exist_ok=True)
            (worktree.tree / path).rename(self.entry / "tree" / path)
        worktree.cell.home.rename(self.entry / "home")
        # Written last and whole: an entry without it is a crashed attempt.
        draft = self.entry / "result.tmp"
        draft.write_text(result.model_dump_json())
        draft.rename(self.entry / "result.json")

    async def _evict(self) -> None:
        entries = [path for path in self.entry.parent.iterdir() if path.is_dir()]
        for entry in sorted(entries, key=lambda path: path.stat().st_mtime)[:-KEPT_PER_REPO]:
            if not any(link.exists() for link in entry.glob("user-*")):
                await remove_folder(entry)
