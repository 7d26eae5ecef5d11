"""Keeping the mirrors, set-up results and toolchains from growing for ever."""

import contextlib
import time
from pathlib import Path

from filelock import FileLock, Timeout

from bot.config import tools_dir
from bot.workspace.folders import remove_folder
from bot.workspace.git import Git, GitError
from bot.workspace.tool_store import remove_unused_tools

UNUSED_SECONDS = 30 * 86400


async def tidy_caches(data: Path) -> None:
    """Remove old caches that no run uses. A run that begins meanwhile waits at the mirror's lock."""
    await remove_unused_tools(tools_dir(data), UNUSED_SECONDS)
    for mirror in data.glob("mirrors/*.git"):
        with (
            contextlib.suppress(Timeout, GitError, FileNotFoundError),
            FileLock(mirror.with_suffix(".lock"), timeout=0),
        ):
            borrowers = data.glob("runs/*/*.git/objects/info/alternates")
            if any(mirror.name in path.read_text() for path in borrowers):
                continue
            fetched = mirror / "FETCH_HEAD"
            if time.time() - (fetched if fetched.exists() else mirror).stat().st_mtime > UNUSED_SECONDS:
                await remove_folder(data / "setups" / mirror.stem)
                await remove_folder(mirror)
            else:
                await Git(mirror)(
                    "-c", "gc.auto=2000", "-c", "gc.autoDetach=false", "gc", "--auto", "--prune=90.days"
                )
