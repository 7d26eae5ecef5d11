"""Installing one tool into a folder of its own."""

import asyncio
import contextlib
import hashlib
import os
from asyncio.subprocess import DEVNULL
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from bot.workspace.conda import Channel, Packages, own_programs
from bot.workspace.folders import remove_folder
from bot.workspace.known_tools import known_tool, variables
from bot.workspace.npm import Npm
from bot.workspace.tools import Tool, Toolset
from bot.workspace.versions import specs_to_try

# Only this folder of an install goes on PATH, so that the tool's dependencies shadow nothing.
PROGRAMS = "programs"
MYSQL_DATA = "empty-data"


@dataclass(frozen=True)
class Release:
    """A version that can be had. `fetch` fills a folder, and gives the tool's programs."""

    name: str
    version: str
    sources: list[str]
    fetch: Callable[[Path], Awaitable[list[Path]]]

    @property
    def folder_name(self) -> str:
        digest = hashlib.sha256(" ".join(sorted(self.sources)).encode()).hexdigest()[:8]
        return f"{self.name}-{self.version}-{digest}"


class Installer:
    def __init__(self, mirror: str | None, cache: Path, npm_env: Mapping[str, str]) -> None:
        self._channel, self._npm = Channel(mirror, cache), Npm(npm_env, cache / "npm")

    async def choose(self, tool: Tool) -> Release | None:
        known = known_tool(tool.name)
        for spec in specs_to_try(tool, known.usual):
            if packages := await self._channel.solve(known, spec):
                return self._from_conda(tool.name, packages)
            if found := await self._npm.choose(known.npm, spec):
                return self._from_npm(tool.name, *found)
        return None

    def _from_conda(self, name: str, packages: Packages) -> Release:
        async def fetch(prefix: Path) -> list[Path]:
            await self._channel.install(packages, prefix)
            return own_programs(prefix, known_tool(name).packages.split())

        return Release(name, str(packages[0].version), [each.file_name for each in packages], fetch)

    def _from_npm(self, name: str, package: str, version: str) -> Release:
        return Release(name, version, [package], lambda prefix: self._npm.install(package, version, prefix))


async def install(release: Release, prefix: Path) -> Toolset:
    """Install a release in its final folder, because conda packages have that path written into them."""
    await remove_folder(prefix)
    programs = await release.fetch(prefix)
    (prefix / PROGRAMS).mkdir()
    for name, program in {program.name: program for program in programs}.items():
        (prefix / PROGRAMS / name).symlink_to(os.path.relpath(program, prefix / PROGRAMS))
    env = variables(release.name, release.version) | _activation(release.name, prefix)
    if release.name == "mysql" and await _make_mysql_data(prefix):
        env["OCTO_CODE_MYSQL_DATA"] = str(prefix / MYSQL_DATA)
    return Toolset(
        folders=[prefix],
        path=[prefix / PROGRAMS],
        env=env,
        versions={release.name: release.version},
    )


async def _make_mysql_data(prefix: Path) -> bool:
    """Make an empty data folder for services to copy. If that fails, each makes its own."""
    options = "--no-defaults --initialize-insecure --skip-log-bin --loose-innodb-redo-log-capacity=16M"
    command = [str(prefix / "bin/mysqld"), *options.split(), f"--datadir={prefix / MYSQL_DATA}"]
    process = await asyncio.create_subprocess_exec(*command, env={}, stdout=DEVNULL, stderr=DEVNULL)
    try:
        return not await process.wait()
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()


def _activation(name: str, prefix: Path) -> dict[str, str]:
    """What conda's activation would set, with the ordinary compiler in place of conda's."""
    if name == "jdk":
        return {"JAVA_HOME": str((prefix / "bin/javac").resolve().parent.parent)}
    if name == "go":
        return {"GOROOT": str(prefix / "go"), "CGO_ENABLED": "1", "CC": "cc", "CXX": "c++"}
    return {}
