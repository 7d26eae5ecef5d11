"""A workspace for two commits of a person's own folder, which is only read."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from bot.config import Repo
from bot.workspace.git import Git, GitError
from bot.workspace.mirror import Mirror
from bot.workspace.sandbox import Sandbox
from bot.workspace.scratch import scratch_folder
from bot.workspace.workspace import Workspace


class UnknownPlace(Exception):
    """Raised for a folder or a ref that is not what it should be. Its message says what to give."""


@dataclass(frozen=True)
class Commits:
    git_folder: Path
    base: str  # where the two refs part
    head: str


async def find_commits(folder: Path, base: str, head: str) -> Commits:
    async def ask(complaint: str, *args: str) -> str:
        try:
            return await Git().online({})("-C", folder.expanduser().resolve(), *args)
        except GitError:
            raise UnknownPlace(complaint) from None

    common = await ask(
        f"{folder} is not a git repo. Give --repo a folder in which `git status` works.",
        *("rev-parse", "--path-format=absolute", "--git-common-dir"),
    )
    tips = [
        await ask(
            f"{ref!r} is not a commit in {folder.resolve()}. Give a branch, tag or commit id that it has.",
            *("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}"),
        )
        for ref in (base, head)
    ]
    fork = await ask(
        f"{base!r} and {head!r} share no history here. In a shallow clone, run `git fetch --unshallow`.",
        *("merge-base", *tips),
    )
    if fork == tips[1]:
        raise UnknownPlace(
            f"{head!r} has no commits that {base!r} lacks. Commit the change, or swap the two."
        )
    return Commits(Path(common), fork, tips[1])


@contextlib.asynccontextmanager
async def local_workspace(
    commits: Commits, repo: Repo, sandbox: Sandbox, caches: Path
) -> AsyncIterator[Workspace]:
    with scratch_folder() as folder:
        mirror = Mirror(folder / "mirrors", repo.url)
        await Git().online({})(
            "clone", "-q", "--bare", "--dissociate", "--template=", commits.git_folder, mirror.folder
        )
        # The head may be on no branch.
        wanted = f"+{commits.head}:refs/heads/octo-code-{commits.head}"
        await mirror.git.online({})("fetch", "-q", "--update-shallow", commits.git_folder, wanted)
        workspace = Workspace(folder / "run", mirror, sandbox, caches, repo, commits.base)
        await workspace.open()
        yield workspace
