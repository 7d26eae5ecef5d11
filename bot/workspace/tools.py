"""What a repo asks for in toolchains, and what a command is given for it."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel


class Tool(BaseModel, frozen=True):
    """A tool that a repo needs: `version` is a conda spec that must hold, and `prefer` one to aim for."""

    name: str
    version: str = ""
    prefer: str = ""


class Toolset(BaseModel, frozen=True):
    """The folders to show read-only, the entries for PATH, the variables, and each tool's actual version."""

    folders: list[Path] = []
    path: list[Path] = []
    env: dict[str, str] = {}
    versions: dict[str, str] = {}


def one_per_name(wanted: Iterable[Tool]) -> list[Tool]:
    """Join the requests for each tool: every `version` must hold, and the first `prefer` counts."""
    groups: dict[str, list[Tool]] = {}
    for tool in wanted:
        groups.setdefault(tool.name, []).append(tool)
    joined = []
    for name, tools in groups.items():
        specs = sorted({tool.version for tool in tools if tool.version})
        version = ",".join(f"({spec})" if len(specs) > 1 else spec for spec in specs)
        prefer = next((tool.prefer for tool in tools if tool.prefer), "")
        joined.append(Tool(name=name, version=version, prefer=prefer))
    return joined


def combine(toolsets: Iterable[Toolset]) -> Toolset:
    """Join toolsets. Installed tools go first on PATH, since a host folder may hold other tools too."""
    parts = sorted(toolsets, key=lambda each: not each.folders)
    return Toolset(
        folders=list(dict.fromkeys(folder for each in parts for folder in each.folders)),
        path=list(dict.fromkeys(entry for each in parts for entry in each.path)),
        env={name: value for each in parts for name, value in each.env.items()},
        versions={name: version for each in parts for name, version in each.versions.items()},
    )
