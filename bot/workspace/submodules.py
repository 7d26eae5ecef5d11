"""Submodules, put into a worktree as plain files."""

import posixpath
import re
from collections.abc import Mapping
from pathlib import Path

from bot.problems import Stop
from bot.workspace.git import Git, GitError
from bot.workspace.mirror import Mirror

MAX_DEPTH = 4


async def export_submodules(
    git: Git, parent: Mirror, commit: str, tree: Path, login: Mapping[str, str], depth: int = 0
) -> None:
    """Fill each submodule folder of `commit`, which must be one that people wrote: its URLs are fetched."""
    if depth == MAX_DEPTH or await git.read(commit, ".gitmodules") is None:
        return
    urls = await _urls(git, commit)
    for entry in await git.paths("ls-tree", "-r", commit):
        details, _, path = entry.partition("\t")
        _, kind, pinned = details.split()
        folder = tree / path
        if kind != "commit" or path not in urls or not folder.resolve().is_relative_to(tree.resolve()):
            continue
        try:
            mirror = Mirror(parent.mirrors, _resolve(urls[path], parent.url))
            if not await mirror.git.succeeds("cat-file", "-e", pinned):
                await mirror.fetch(login)
            folder.mkdir(parents=True, exist_ok=True)
            index = tree.parent / f".index-{pinned}"
            await Git(mirror.folder, folder, env={"GIT_INDEX_FILE": str(index)})(
                "read-tree", "--reset", "-u", pinned
            )
            index.unlink()
        except (GitError, Stop, ValueError) as error:
            detail = error.problem.facts["detail"] if isinstance(error, Stop) else str(error)
            raise Stop("submodule", path=path, detail=detail) from None
        await export_submodules(mirror.git, mirror, pinned, folder, login, depth + 1)


async def _urls(git: Git, commit: str) -> dict[str, str]:
    entries = await git.paths("config", "--list", f"--blob={commit}:.gitmodules")
    values = {key: value for key, _, value in (entry.partition("\n") for entry in entries)}
    return {
        path: url
        for key, path in values.items()
        if key.endswith(".path") and (url := values.get(key.removesuffix("path") + "url"))
    }


def _resolve(url: str, parent: str) -> str:
    if url.startswith(("./", "../")):
        host, path = re.findall(r"(\w+://[^/]*|[^/]+:|)(.*)", parent)[0]
        return str(host + posixpath.normpath(f"{path}/{url}"))
    is_remote = re.match(r"(https?|ssh|git)://\w|\w[\w.@-]*:[^:/]", url)
    if is_remote or (parent.startswith(("/", "file:")) and url.startswith(("/", "file:"))):
        return url
    raise ValueError(f"{url} is not a URL that a remote repo may point to")
