"""Submodules, put into a worktree as plain files."""

import json
import posixpath
import re
import uuid
from collections.abc import Mapping
from pathlib import Path

from bot.domain.problems import Stop
from bot.workspace.git import Git, GitError
from bot.workspace.mirror import Logins, Mirror
from bot.workspace.worktree import without_untouched

MAX_DEPTH = 4


async def export_submodules(
    git: Git,
    parent: Mirror,
    commit: str,
    tree: Path,
    records: Path,
    login: Mapping[str, str],
    logins: Logins | None = None,
    depth: int = 0,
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
                await mirror.fetch_with(logins, login)
            folder.mkdir(parents=True, exist_ok=True)
            index = records / uuid.uuid4().hex
            records.mkdir(exist_ok=True)
            await Git(mirror.folder, folder, env={"GIT_INDEX_FILE": str(index)})(
                "read-tree", "--reset", "-u", pinned
            )
            index.with_suffix(".json").write_text(json.dumps([str(mirror.folder), str(folder)]))
        except (GitError, Stop, ValueError) as error:
            detail = error.problem.facts["detail"] if isinstance(error, Stop) else str(error)
            raise Stop("submodule", path=path, detail=detail) from None
        await export_submodules(mirror.git, mirror, pinned, folder, records, login, logins, depth + 1)


async def edited_submodules(tree: Path, records: Path) -> list[str]:
    """List the submodules that were edited. Such edits reach no commit, so they must be reported."""
    edited = []
    for record in records.glob("*.json"):
        mirror, folder = map(Path, json.loads(record.read_text()))
        git = Git(mirror, folder, env={"GIT_INDEX_FILE": str(record.with_suffix(""))})
        in_place = folder.is_dir() and folder.resolve() == tree.resolve() / folder.relative_to(tree)
        if not in_place or await without_untouched(git, await git.paths("ls-files", "--modified")):
            edited.append(str(folder.relative_to(tree)))
    return sorted(edited)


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
