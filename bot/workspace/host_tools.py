"""Trying whether a tool of the host works in the sandbox."""

import re
import shutil
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from pydantic import BaseModel

from bot.workspace.known_tools import known_tool, variables
from bot.workspace.tools import Toolset, combine

# Runs a command in an empty sandbox. Gives what it printed, or None if it failed.
Probe = Callable[[str, Toolset], Awaitable[str | None]]


class HostTool(BaseModel, frozen=True):
    """A tool found on the host. `stamps` tell whether its files are still those that were tried."""

    toolset: Toolset
    stamps: dict[Path, str]

    @property
    def unchanged(self) -> bool:
        return all(stamp(path) == known for path, known in self.stamps.items())


def stamp(path: Path) -> str:
    try:
        stat = path.stat()
    except OSError:
        return ""
    return f"{path.resolve()} {stat.st_size} {stat.st_mtime_ns}"


def host_program(name: str, env: Mapping[str, str]) -> Path | None:
    java = f"{env['JAVA_HOME']}/bin" if name == "jdk" and "JAVA_HOME" in env else None
    found = shutil.which(known_tool(name).program, path=java or env["PATH"])
    return Path(found) if found else None


async def try_host_tool(name: str, program: Path, probe: Probe, runtime: Toolset) -> HostTool | None:
    known = known_tool(name)
    output = await probe(known.probe, combine([runtime, Toolset(env=dict(known.env))])) or ""
    version = re.search(r"\d+(?:\.\d+){1,2}|^\d+$", output, re.MULTILINE)
    if not version:
        return None
    path, env, files = [], variables(name, version[0]), [program]
    if said := re.search(r"^home=(/.*)$", output, re.MULTILINE):
        home = Path(said[1])
        files.append(home / "bin" / known.program)
        # A version manager would choose again by the repo's files, and may not have that version.
        if program.parent.name == "shims" or name == "jdk":
            path.append(home / "bin")
        if name == "rust" and home.parent.name == "toolchains":
            env["RUSTUP_TOOLCHAIN"] = home.name
        if name == "jdk":
            env["JAVA_HOME"] = str(home)
    return HostTool(
        toolset=Toolset(path=path, env=env, versions={name: version[0]}),
        stamps={file: stamp(file) for file in files},
    )
