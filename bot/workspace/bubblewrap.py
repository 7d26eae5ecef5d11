"""Finding a bubblewrap that is new enough, and installing one where the host has none."""

import asyncio
import contextlib
import shutil
import sys
from collections.abc import AsyncIterator

from bot.domain.problems import Stop
from bot.workspace.tool_store import ToolStore
from bot.workspace.tools import Tool, Toolset

BUBBLEWRAP = Tool(name="bubblewrap", version=">=0.11")
# Overlays only save time, so a slow channel must not hold up a host that can do without them.
UPGRADE_SECONDS = 20


class NotInstalledYet(Stop):
    """The host has no bubblewrap that will do, and the first run installs one."""


def likely_bubblewrap(store: ToolStore) -> str:
    """Guess which bubblewrap to use, before any has been tried."""
    own = store.installed(BUBBLEWRAP)
    return _program(own) if own else shutil.which("bwrap") or "bwrap"


async def bubblewraps(store: ToolStore, *, install: bool) -> AsyncIterator[str]:
    """The programs to try, best first. The host's may be the only one that AppArmor lets run."""
    host = shutil.which("bwrap")
    options = await _help(host) if host else ""
    usable = host if "--size" in options else None
    if usable and "--overlay" in options:
        yield usable
        return
    own = store.installed(BUBBLEWRAP, use=install)
    if not own and install and sys.platform == "linux":
        try:
            async with asyncio.timeout(UPGRADE_SECONDS if usable else None):
                own = await store.install(BUBBLEWRAP)
        except (Stop, TimeoutError) as error:
            if not usable:
                raise Stop("tools.no_bubblewrap", detail=str(error.__cause__)) from error
    if own:
        yield _program(own)
    if usable:
        yield usable
    if not (own or usable):
        pending = not install and sys.platform == "linux"
        raise NotInstalledYet("tools.bubblewrap_pending") if pending else Stop("sandbox_missing")


def _program(own: Toolset) -> str:
    return str(own.path[0] / "bwrap")


async def _help(program: str) -> str:
    with contextlib.suppress(OSError):
        process = await asyncio.create_subprocess_exec(
            program, "--help", stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.STDOUT
        )
        return (await process.communicate())[0].decode(errors="replace")
    return ""
