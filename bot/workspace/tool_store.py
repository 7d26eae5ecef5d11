"""The toolchains that the bot provides: the host's where they fit, and else its own installs.

Under the store's folder, `installs` has a folder for each, `wishes` records what each request was given,
and `cache` holds downloads.
"""

import asyncio
import contextlib
import hashlib
import json
import os
import time
import uuid
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import structlog
from filelock import AsyncFileLock, FileLock, Timeout
from pydantic import BaseModel, ValidationError

from bot.config.logs import redact
from bot.domain.problems import Stop
from bot.workspace.folders import remove_folder
from bot.workspace.host_tools import HostTool, Probe, host_program, try_host_tool
from bot.workspace.known_tools import known_tool
from bot.workspace.tools import Tool, Toolset, combine, one_per_name
from bot.workspace.versions import check_request, fits, is_preferred

log = structlog.get_logger(__name__)

# Written last, so an install without it is a crashed attempt. Its time is that of the last use.
READY = "toolset.json"
# conda-forge has no MariaDB server.
STAND_INS = {"mariadb": Tool(name="mysql")}


class Pin(BaseModel):
    install: str


@dataclass
class ToolStore:
    folder: Path
    mirror: str | None
    # Readies the sandbox that `probe` uses.
    check: Callable[[], Awaitable[None]]
    probe: Probe
    host_env: Callable[[], Mapping[str, str]]
    # Gives the variables for the npm client for as long as the block lasts.
    npm_env: Callable[[], contextlib.AbstractContextManager[Mapping[str, str]]]

    async def provide(self, wanted: Sequence[Tool]) -> Toolset:
        """Make these tools available, with those that they run on."""
        toolset = await self._gather(wanted, write=True)
        assert toolset is not None
        return toolset

    async def find(self, wanted: Sequence[Tool]) -> Toolset | None:
        """What `provide` would give, or None if it has something to install. This writes nothing."""
        return await self._gather(wanted, write=False)

    def installed(self, tool: Tool, *, use: bool = False) -> Toolset | None:
        """The install that this request is pinned to. `use` keeps it from being removed as unused."""
        with contextlib.suppress(OSError, ValidationError):
            record = self._record(tool)
            ready = self.folder / "installs" / Pin.model_validate_json(record.read_bytes()).install / READY
            toolset = Toolset.model_validate_json(ready.read_bytes())
            for path in (record, ready) if use else ():
                os.utime(path)
            # An install doesn't work after its folder has been moved.
            return toolset if toolset.folders == [ready.parent] else None
        return None

    async def install(
        self, tool: Tool, runtime: Toolset | None = None, *, only_preferred: bool = False
    ) -> Toolset | None:
        """Install the best version for this request and pin it. None if there is none."""
        from bot.workspace import installer

        with self._explaining(tool), self.npm_env() as env:
            path = os.pathsep.join([*map(str, runtime.path if runtime else []), env.get("PATH", os.defpath)])
            source = installer.Installer(self.mirror, self.folder / "cache", {**env, "PATH": path})
            async with self._lock(tool.name):
                if toolset := self.installed(tool, use=True):
                    return toolset
                release = await source.choose(tool)
                if not release or (only_preferred and not is_preferred(tool, release.version)):
                    return None
                prefix = self.folder / "installs" / release.folder_name
                _write(self._record(tool), Pin(install=prefix.name))
                if not self.installed(tool):
                    log.info("installing a tool", tool=tool.name, version=release.version)
                    _write(prefix / READY, await installer.install(release, prefix))
                return self.installed(tool, use=True)

    async def _gather(self, wanted: Sequence[Tool], *, write: bool) -> Toolset | None:
        tools = {tool.name: tool for tool in one_per_name(STAND_INS.get(each.name, each) for each in wanted)}
        jobs: dict[str, asyncio.Task[Toolset | None]] = {}

        def job(name: str) -> asyncio.Task[Toolset | None]:
            if name not in jobs:
                jobs[name] = asyncio.create_task(with_needs(tools.get(name, Tool(name=name))))
            return jobs[name]

        async def with_needs(tool: Tool) -> Toolset | None:
            known = known_tool(tool.name)
            runtime = await job(known.runs_on) if known.runs_on else Toolset()
            own = runtime and await self._one(tool, runtime, write=write)
            if not (runtime and own):
                return None
            linker = await job(known.links_with) if known.links_with and own.folders else Toolset()
            return linker and combine([own, runtime, linker])

        try:
            found = await asyncio.gather(*map(job, tools))
        finally:
            for task in jobs.values():
                task.cancel()
        if not all(found):
            return None
        toolset = combine(filter(None, found))
        for name in STAND_INS.keys() & {tool.name for tool in wanted}:
            other = STAND_INS[name].name
            toolset.versions[name] = f"{toolset.versions[other]} ({other})"
        return toolset

    async def _one(self, tool: Tool, runtime: Toolset, *, write: bool) -> Toolset | None:
        if toolset := self.installed(tool, use=write):
            return toolset
        env = self.host_env()
        program = host_program(tool.name, env)
        record = self._record(tool, str(program), env, runtime.versions)
        with contextlib.suppress(OSError, ValidationError):
            if (known := HostTool.model_validate_json(record.read_bytes())).unchanged:
                return known.toolset
        check_request(tool)
        if write:
            await self.check()
        host = await try_host_tool(tool.name, program, self.probe, runtime) if program else None
        if host and not fits(tool, host.toolset.versions[tool.name]):
            host = None
        if not (host and is_preferred(tool, host.toolset.versions[tool.name])):
            if not write:
                return None
            try:
                if toolset := await self.install(tool, runtime, only_preferred=bool(host)):
                    return toolset
            except Stop as stop:
                if not host:
                    raise
                # Not recorded, so that the preferred version is tried again next time.
                log.warning("using the host's version of a tool", tool=tool.name, reason=str(stop))
                return host.toolset
        if not host:
            raise Stop("tools.unavailable", name=tool.name, version=tool.version)
        if write:
            with self._explaining(tool):
                _write(record, host)
        return host.toolset

    def _record(self, tool: Tool, *more: object) -> Path:
        key = json.dumps([tool.model_dump(), *more], sort_keys=True)
        return self.folder / "wishes" / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.json"

    def _lock(self, name: str) -> AsyncFileLock:
        (self.folder / "locks").mkdir(parents=True, exist_ok=True)
        return AsyncFileLock(self.folder / "locks" / name, run_in_executor=False)

    @contextlib.contextmanager
    def _explaining(self, tool: Tool) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # rattler's errors share no narrower base
            detail = redact(str(error) or type(error).__name__)
            raise Stop(
                "tools.install_failed", name=tool.name, folder=str(self.folder), detail=detail
            ) from error


async def remove_unused_tools(folder: Path, seconds: float) -> None:
    """Remove the installs, records and downloads that nothing has used for so long."""

    def is_old(path: Path) -> bool:
        return time.time() - path.stat().st_mtime > seconds

    with contextlib.suppress(Timeout, FileNotFoundError), contextlib.ExitStack() as locks:
        # Not while anything is being installed.
        for lock in folder.glob("locks/*"):
            locks.enter_context(FileLock(lock, timeout=0))
        for prefix in folder.glob("installs/*"):
            if is_old(prefix / READY if (prefix / READY).exists() else prefix):
                (prefix / READY).unlink(missing_ok=True)
                await remove_folder(prefix)
                # Installs are hard links into the cache, so only this frees the space.
                await remove_folder(folder / "cache")
        for record in filter(is_old, folder.glob("wishes/*")):
            record.unlink()


def _write(path: Path, record: BaseModel) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{uuid.uuid4().hex}.tmp")
    draft.write_text(record.model_dump_json())
    draft.replace(path)
