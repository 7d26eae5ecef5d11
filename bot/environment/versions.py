"""Which version of a tool a project wants: its pin files first, then its CI, then its manifest's range."""

import re
from collections.abc import Sequence

from bot.environment.ci import Job
from bot.environment.files import RepoFiles, mapping, strings
from bot.workspace.tools import Tool

PIN_FILES = {"node": [".nvmrc", ".node-version"], "python": [".python-version"], "jdk": [".java-version"]}
# What asdf and mise call them.
OTHER_NAMES = {"node": "nodejs", "go": "golang", "jdk": "java"}
NUMBER = re.compile(
    r"(?:v|(?:temurin|openjdk|zulu|corretto|adoptopenjdk)-)?(\d+(?:\.\d+){0,2})(?:\.x)*(?:\+.*)?"
)
NODE_LTS = {"hydrogen": "18", "iron": "20", "jod": "22", "krypton": "24"}
NEWEST_NODE = re.compile(r"lts/\*|lts|latest|node|current")
RECENT_NODE = ">=22"


def wanted_tool(name: str, files: RepoFiles, folder: str, jobs: Sequence[Job], needed: str = "") -> Tool:
    """`needed` is the range that the project's manifest allows."""
    pins = list(_pins(name, files, folder))
    if pinned := next(filter(None, (version_number(name, pin) for pin in pins)), None):
        return Tool(name=name, version=needed, prefer=pinned)
    named = [job.versions[name] for job in jobs if name in job.versions]
    tested = sorted({number for each in named if (number := version_number(name, each))})
    if len(tested) > 1:
        either = "|".join(f"{number}.*" for number in tested)
        return Tool(name=name, version=f"({either}),{needed}" if needed else either)
    if not tested and name == "node" and any(map(NEWEST_NODE.fullmatch, [*pins, *named])):
        return Tool(name=name, version=f"{RECENT_NODE},{needed}" if needed else RECENT_NODE)
    return Tool(name=name, version=needed, prefer="".join(tested))


def version_number(tool: str, text: str) -> str | None:
    """`20.1` for `v20.1.x`. None for a range, a pre-release or another implementation."""
    text = text.strip().lower()
    found = NUMBER.fullmatch(NODE_LTS.get(text.removeprefix("lts/"), text))
    if found and tool == "jdk":
        return found[1].removeprefix("1.").partition(".")[0]
    return found[1] if found else None


def _pins(name: str, files: RepoFiles, folder: str) -> list[str]:
    lines = [
        line
        for each in PIN_FILES.get(name, [])
        for line in files.text(files.nearest(folder, each)).split("\n")
    ]
    names = (name, OTHER_NAMES.get(name, name))
    for line in files.text(files.nearest(folder, ".tool-versions")).splitlines():
        lines += line.split()[1:2] if line.startswith(tuple(f"{each} " for each in names)) else []
    mise = files.toml(files.nearest(folder, "mise.toml") or files.nearest(folder, ".mise.toml"))
    lines += [version for each in names for version in strings(mapping(mise, "tools").get(each))]
    return [line.partition("#")[0].strip() for line in lines]
