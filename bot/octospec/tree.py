"""Many files at once, from a commit or from a folder."""

import io
import os
from collections.abc import Iterable
from pathlib import Path

from bot.domain.problems import Stop
from bot.workspace.git import Git


async def read_objects(git: Git, names: Iterable[str]) -> dict[str, bytes]:
    """Read files by `commit:path`, with one process. Links are followed inside the commit only."""
    asked = [name for name in names if "\n" not in name]
    request = os.fsencode("".join(f"{name}\n" for name in asked))
    reply = io.BytesIO(await git.raw("cat-file", "--batch", "--follow-symlinks", stdin=request))
    found = {}
    for name in asked:
        *_, kind, size = reply.readline().split()
        if size.isdigit():
            content = reply.read(int(size) + 1)[:-1]
            if kind == b"blob":
                found[name] = content
    return found


async def read_commit(git: Git, commit: str, *places: str) -> dict[str, bytes]:
    """Read the named files, and those under the named folders."""
    paths = await git.paths("ls-tree", "-r", "--name-only", commit, "--", *places)
    found = await read_objects(git, (f"{commit}:{path}" for path in dict.fromkeys([*places, *paths])))
    return {name.removeprefix(f"{commit}:"): content for name, content in found.items()}


def read_folder(folder: Path, *places: str) -> dict[str, bytes]:
    """Read the named files and folders from the disk, as `read_commit` does from a commit."""
    try:
        paths = [path for place in places for path in (folder / place, *sorted((folder / place).rglob("*")))]
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths if path.is_file()}
    except OSError as error:
        raise Stop("octospec_broken", path=str(error.filename), detail=str(error.strerror)) from None


async def editable_text(git: Git, commit: str, path: str) -> str | None:
    """Read a file's exact text, or "" if there is none. None if writing it back would do harm.

    That is so for a link, a folder and anything but UTF-8.
    """
    entry = await git("ls-tree", commit, "--", path)
    if entry and not entry.startswith("100"):
        return None
    try:
        return (await git.read(commit, path) or b"").decode()
    except UnicodeDecodeError:
        return None
