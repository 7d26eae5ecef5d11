"""What defines the gates, followed from their commands, and whether a change touched it."""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bot.verify.languages.jvm import settings as jvm
from bot.verify.paths import is_test, matches
from bot.verify.syntax import code_of, parse, tokens, walk, words
from bot.workspace.git import Git

MAKEFILES = ["**/{GNUmakefile,makefile,Makefile,justfile,Justfile,*.mk}"]
# Files that a test runner, or what starts it, reads without being told to.
RUNNER_FILES = """**/{,.}pytest.{ini,toml} **/{jest,vitest}.{config,workspace}.* **/.mocharc* **/.coveragerc
**/{sitecustomize,usercustomize}.py {pytest,unittest}{.py,/__init__.py,/__main__.py} .cargo/config{,.toml}
.config/nextest.toml"""
# These define the checks that run before a commit, whether or not a gate does.
HOOK_FILES = ".pre-commit-config.y{,a}ml .husky/* {,.}lefthook.y{,a}ml"
# These count only if a gate runs the tool.
TOOL_FILES = {
    "ruff": "**/{,.}ruff.toml",
    "mypy": "{,.}mypy.ini",
    "flake8": ".flake8",
    "golangci": ".golangci.*",
    "eslint": "**/{.eslintrc*,.eslintignore,eslint.config.*}",
    "biome": "biome.json*",
    "tsc": "**/tsconfig*.json",
    "clippy": "{,.}clippy.toml",
    "checkstyle": "**/checkstyle*.xml",
    "tox": "tox.ini",
    "nox": "noxfile.py",
    "task": "Taskfile.y{,a}ml",
}
SETTINGS = (
    "**/{package.json,pyproject.toml,setup.cfg,tox.ini,Cargo.toml,conftest.py,vite.config.*"
    ",.npmrc,pnpm-workspace.yaml,*-wrapper.properties}"
)
SCRIPT_SETTINGS = re.compile(r"(?im)^\W*((?:script-?shell|node-?options|ignore-?scripts).*)")
HOOK = re.compile(
    r"pytest_(?:runtest_(?:makereport|call|protocol|logreport)|runtestloop|pyfunc_call|ignore_collect|deselected"
    r"|collection|pycollect|make_collect|sessionfinish|unconfigure|report_teststatus|cmdline)|collect_ignore"
)
MAKE_SETTINGS = {".IGNORE", ".ONESHELL", ".SHELLFLAGS", "SHELL", "MAKEFLAGS", ".DEFAULT_GOAL", "", "PATH"}
STARTED = re.compile(
    r"(?:^|[;&|(]|\b(?:(?:ba|z)?sh|python[\d.]*|node|tsx|source|run))(?=\s*(?:-\S+\s+)*[@-]?([\w./-]+))",
    re.MULTILINE,
)


async def edited_gates(git: Git, base: str, head: str, changed: list[str], gates: Sequence[str]) -> list[str]:
    """Each place that defines the gates and differs: a path, or `path: part`."""
    before, after = [await _definition(git, commit, changed, gates) for commit in (base, head)]
    edited = (place for place in before.keys() | after.keys() if before.get(place) != after.get(place))
    return sorted(place for place in edited if place.partition(": ")[0] in changed)


async def _definition(git: Git, commit: str, changed: list[str], gates: Sequence[str]) -> dict[str, Any]:
    present = set(await git.files(commit))
    tools = [SETTINGS, *jvm.FILES, *MAKEFILES, *RUNNER_FILES.split(), *TOOL_FILES.values()]
    tools += HOOK_FILES.split()
    wanted = {path for path in changed if matches(path, tools)} | {"Makefile", "package.json"}
    files: dict[str, str] = {}
    while True:
        found, started = definition(files, gates)
        if not (unread := ((wanted | started) & present) - files.keys()):
            return found
        files |= {path: await git.read_text(commit, path) or "" for path in unread}


def definition(files: Mapping[str, str], gates: Sequence[str]) -> tuple[dict[str, Any], set[str]]:
    """The parts of these files that the gates depend on, and the paths of all scripts that they start."""
    found: dict[str, Any] = {}
    started: set[str] = set()
    commands, folders = list(gates), {""}
    for command in commands:
        folders |= {*re.findall(r"\bcd ([\w./-]+)", command)}
        scripts = {
            posixpath.normpath(posixpath.join(folder, path))
            for path in STARTED.findall(command)
            for folder in folders
        }
        started |= {path for path in scripts if not is_test(path)}
        reached = [(path, "\n".join(code_of(path, files[path]))) for path in started & files.keys()]
        for place, text in (*reached, *_make_parts(files, command), *_package_scripts(files, command)):
            if place not in found:
                found[place] = text
                commands.append(files.get(place, text))
    used = words(commands)
    whole = [*RUNNER_FILES.split(), *(pattern for tool, pattern in TOOL_FILES.items() if tool in used)]
    for path, text in files.items():
        if matches(path, whole):
            found[path] = code_of(path, text)
        elif matches(path, HOOK_FILES.split()):
            # A newer version of a hook is the same check.
            found[path] = [
                line.strip() for line in text.splitlines() if not re.match(r"[\s-]*(?:rev:|#|$)", line)
            ]
        elif matches(path, [SETTINGS]):
            found |= {f"{path}: {part}": value for part, value in _settings(path, text, used) if value}
        elif matches(path, jvm.FILES) and (choices := jvm.choices_of_tests(path, text)):
            found[f"{path}: tests"] = choices
    return found, started


def _make_parts(files: Mapping[str, str], command: str) -> Iterator[tuple[str, str]]:
    runs = re.findall(r"(?:\bg?make|\bjust|\$[({]MAKE[)}])(?![\w-])([^;&|\n]*)", command)
    for path, text in files.items() if runs else ():
        if not matches(path, MAKEFILES):
            continue
        parts, targets = _read_makefile(text)
        names = [name for run in runs for name in run.split()]
        if "/" in path and not path.endswith(".mk") and path.split("/")[-2] not in command:
            continue
        names += targets[:1] if any(all(word[0] == "-" for word in run.split()) for run in runs) else []
        names += MAKE_SETTINGS
        for name in names:
            if name in parts:
                yield f"{path}: {name or 'settings'}", (part := parts.pop(name))
                rules = (line for line in part.splitlines() if name in targets and not line[0].isspace())
                names += [
                    *re.findall(r"\$[({](\w+)", part),
                    *(word for rule in rules for word in rule.split()),
                ]


def _read_makefile(text: str) -> tuple[dict[str, str], list[str]]:
    """The lines of each target and variable ("" has those that bear on all), and the targets in order."""
    parts: dict[str, str] = {}
    targets: list[str] = []
    owners = [""]
    for line in text.replace("\\\n", " ").splitlines():
        if not (line := re.sub(r"(?:^|\s)#.*", "", line).rstrip()):
            continue
        if variable := re.match(r"(?:override |define )?([\w.-]+)\s*(?:[:?+!]*=|$)", line):
            owners = [variable[1]]
        elif rule := re.match(r"(?!export |-?include |if)([^\s:=][^:=]*):(?!=)", line):
            owners = rule[1].split()
            targets += [name for name in owners if not name.startswith(".")]
        elif re.match(r"(?:un)?export\b|-?include |set ", line):
            owners = [""]
        for owner in owners:
            parts[owner] = f"{parts.get(owner, '')}{line}\n"
    return parts, targets


def _package_scripts(files: Mapping[str, str], command: str) -> Iterator[tuple[str, str]]:
    runs = re.findall(r"\b(?:npm|pnpm|yarn|bun|turbo|run-[sp]|npm-run-all|node --run)\b([^;&|\n]*)", command)
    names = {"test" if word == "t" else word.strip("\"'") for run in runs for word in run.split()}
    wanted = [prefix + name for name in names for prefix in ("", "pre", "post")]
    for path, text in files.items():
        if posixpath.basename(path) == "package.json" and isinstance(
            scripts := _load(path, text).get("scripts"), dict
        ):
            for name, script in scripts.items():
                if name in wanted or any(each.endswith("*") and name.startswith(each[:-1]) for each in names):
                    yield f"{path}: {name}", str(script)


def _settings(path: str, text: str, used: set[str]) -> Iterator[tuple[str, Any]]:
    name = posixpath.basename(path)
    tools = {"pytest", "coverage", "jest", "mocha", "ava", "nyc", "c8"} | (
        used & {*TOOL_FILES, "poe", "hatch"}
    )
    if name in (".npmrc", "pnpm-workspace.yaml"):
        yield "scripts", SCRIPT_SETTINGS.findall(text)
    elif name.endswith("-wrapper.properties"):
        yield "download host", re.findall(r"(?m)^\s*(?:distribution|wrapper)Url\s*[=:].*?//([^/]*)", text)
    elif name == "Cargo.toml":
        yield "tests", re.findall(r"(?m)^(?:(?:test|doctest|autotests) *= *false|default-members.*)", text)
    elif name == "conftest.py" or name.startswith("vite."):
        root = parse(path, text)
        nodes = []
        if root:
            nodes = root.children() if name == "conftest.py" else list(walk(root))
        parts = [tokens(node) for node in nodes if name == "conftest.py" or node.kind() == "pair"]
        yield "hooks", [part for part in parts if HOOK.search(" ".join(part)) or part[:2] == ("test", ":")]
    else:
        data = _load(path, text)
        sections = data.get("tool", {}) if name == "pyproject.toml" else data
        for section, value in sections.items() if isinstance(sections, dict) else ():
            if words(section) & tools:
                yield section, value


def _load(path: str, text: str) -> dict[str, Any]:
    """Parse a file. One that can't be read defines nothing, which differs from what it defined before."""
    try:
        if path.endswith((".json", ".toml")):
            data = json.loads(text) if path.endswith(".json") else tomllib.loads(text)
            return data if isinstance(data, dict) else {}
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
        return {section: dict(parser[section]) for section in parser.sections()}
    except (ValueError, configparser.Error):
        return {}
