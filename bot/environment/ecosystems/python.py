"""Python, with uv, pip, Poetry or PDM. Each project gets a virtual environment in its own `.venv`."""

import configparser
import contextlib
import re
import shlex
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePosixPath
from posixpath import relpath
from typing import Any

from packaging.utils import canonicalize_name
from wcmatch import glob

from bot.environment.ci import Command, Job, Purpose
from bot.environment.ci.purposes import UV_INSTALL_OPTIONS, purpose_of
from bot.environment.ecosystems.ecosystem import Ecosystem, option, within
from bot.environment.files import PYTHON_TEST, is_inside, join, mapping, strings, text_of
from bot.environment.model import Project, project_name
from bot.environment.versions import wanted_tool
from bot.workspace.tools import Tool

FOR_TESTS = ("test", "tests", "testing")
FOR_DEVELOPMENT = ("dev", "develop", "development")
TEST_REQUIREMENTS = re.compile(
    r"(?:requirements[-_./]{kind}|{kind}[-_]requirements|{kind}/requirements)\.txt".format(
        kind="(?:tests?|testing|dev)"
    )
)
# CI installs these to drive its job, not for the tests.
JOB_TOOLS = re.compile(
    r"(?i)(?:pip|tox|nox|uv|poetry|pdm|hatch|pipx|build|twine|codecov|coveralls|pre-commit)\b"
)
UV_RUN = re.compile(
    rf"\buv run(?: (?:--(?:{UV_INSTALL_OPTIONS})|-p)[ =]\S+"
    r"| --(?!\w*(?:package|project|directory|module|env-file))[\w-]+)*"
)
PIP_INSTALL = re.compile(r"pip3? install")
VENV = "uv venv -q --seed --allow-existing --no-project --python python3 .venv"


class Python(Ecosystem):
    name = "python"
    markers = ("pyproject.toml", "setup.py", "requirements.txt")
    suffixes = (".py",)
    programs = (
        r"python[\d.]*|pip3?|uvx?|poetry|pdm|pytest|coverage|tox|nox|hatch|ruff|mypy|flake8|black|pyright"
    )

    def folders(self) -> list[str]:
        declared = [folder for folder in super().folders() if self._declares_something(folder)]
        tested = [folder for folder in declared if self._tests(folder) or not folder]
        roots = [root for folder in tested if (root := self._workspace_of(folder)) != folder]
        found = [folder for folder in declared if folder in tested or folder in roots]
        return found or ([""] if self._tests("") else [])

    def describe(self, folder: str, jobs: Sequence[Job]) -> Project:
        root = self._workspace_of(folder)
        commands = [command for job in jobs for command in job.commands]
        setup = self._setup(root, commands)
        used = self._path_dependencies(folder)
        # A copy would go on testing the base's code.
        setup += [
            shlex.join(["uv", "pip", "install", "--no-deps", "-e", _path_from(root, each)]) for each in used
        ]
        tools = [wanted_tool("python", self.files, folder, jobs, self._python_range(folder))]
        tools += [Tool(name=name) for name in sorted({"uv", self._manager(root)} - {"pip"}) if setup]
        siblings = [each for each in self.projects if self._name(each) in self._requirements(folder)]
        return Project(
            folder=folder,
            ecosystem=self.name,
            tools=tools,
            setup=[within(root, command) for command in setup] if root == folder else [],
            candidates=[[within(folder, command)] for command in self._test_commands(folder)],
            installed_by=None if root == folder else project_name(root, self.name),
            depends_on=sorted({root, *siblings, *used, *self._installed_folders(commands)} - {folder}),
            programs=join(root, ".venv/bin") if setup else None,
            is_declared=self._declares_something(folder),
        )

    def is_workspace(self, folder: str) -> bool:
        return bool(mapping(self._manifest(folder), "tool", "uv", "workspace"))

    def target_of(self, command: Command) -> str:
        folder = join(command.folder, *option(command.words, "--directory", "--project", "-C"))
        added = option(command.words, "--with", "--with-editable", "--with-requirements")
        words = [word for word in command.words[1:] if not word.startswith("-") and word not in added]
        named = [join(folder, word) for word in words]
        inner = [each for each in self.projects if each != folder and is_inside(each, folder)]
        return next((each for each in inner for path in named if is_inside(path, each)), folder)

    def adapt(self, command: Command) -> str | None:
        """Set-up has made the virtual environment, so a gate must not make another."""
        text = UV_RUN.sub("uv run --no-sync", command.text)
        return re.sub(
            r"^(?:\./)?\.?venv/bin/|^python3\.\d+(?= )",
            lambda found: "" if "/" in found[0] else "python3",
            text,
        )

    def _manifest(self, folder: str) -> dict[str, Any]:
        return self.files.toml(join(folder, "pyproject.toml"))

    def _path_dependencies(self, folder: str) -> list[str]:
        """The folders of this repo that the project installs as packages."""
        sections = [
            mapping(self._manifest(folder), "tool", *keys)
            for keys in (("uv", "sources"), ("poetry", "dependencies"))
        ]
        paths = [text_of(mapping(source).get("path")) for section in sections for source in section.values()]
        paths += re.findall(
            r"(?m)^(?:-e +)?(\.\.?/[\w./-]+)", self.files.text(join(folder, "requirements.txt"))
        )
        folders = {join(folder, path) for path in paths} - {folder}
        return sorted(filter(self._is_package, folders))

    def _installed_folders(self, commands: list[Command]) -> dict[str, str]:
        """The folders of this repo that CI installs as packages, each with its extras, such as `[test]`."""
        found = {}
        for command in commands:
            for requirement in _path_requirements(command):
                path, bracket, extras = requirement.partition("[")
                if self._is_package(target := join(command.folder, path)):
                    found[target] = bracket + extras
        return found

    def _is_package(self, folder: str) -> bool:
        return bool(self._manifest(folder)) or join(folder, "setup.py") in self.files

    def _name(self, folder: str) -> str:
        return text_of(mapping(self._manifest(folder), "project").get("name")).lower().replace("_", "-")

    def _requirements(self, folder: str) -> set[str]:
        listed = strings(mapping(self._manifest(folder), "project").get("dependencies"))
        return {re.split(r"[^\w.-]", each)[0].lower().replace("_", "-") for each in listed}

    def _declares_something(self, folder: str) -> bool:
        """A pyproject.toml may hold nothing but a linter's settings."""
        manifest = self._manifest(folder)
        sections = {"project", "build-system", "dependency-groups"} & manifest.keys()
        managed = mapping(manifest, "tool", "poetry") or mapping(manifest, "tool", "uv", "workspace")
        others = any(join(folder, name) in self.files for name in self.markers[1:])
        return bool(sections or managed or others)

    def _workspace_of(self, folder: str) -> str:
        """The root of the uv workspace that a project is a member of, or else its own folder."""
        for root in self.files.folders_with("uv.lock"):
            members = strings(mapping(self._manifest(root), "tool", "uv", "workspace").get("members"))
            if members and glob.globmatch(
                folder, [join(root, each) for each in members], flags=glob.GLOBSTAR
            ):
                return root
        return folder

    def _manager(self, folder: str) -> str:
        locks = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm"}
        unlocked = "poetry" if mapping(self._manifest(folder), "tool", "poetry", "dependencies") else "pip"
        return next((name for file, name in locks.items() if join(folder, file) in self.files), unlocked)

    def _tests(self, folder: str) -> list[str]:
        return self._tests_by_project.get(folder, [])

    @cached_property
    def _tests_by_project(self) -> dict[str, list[str]]:
        """Each test file, under the innermost folder that declares a project, or else the root."""
        declared = set(filter(self._declares_something, super().folders()))
        tests: dict[str, list[str]] = {}
        for path in filter(PYTHON_TEST.search, self.files.blobs):
            parents = (str(parent) for parent in PurePosixPath(path).parents)
            tests.setdefault(next((each for each in parents if each in declared), ""), []).append(path)
        return tests

    def _test_commands(self, folder: str) -> list[str]:
        if not self._tests(folder):
            return []
        if join(folder, "manage.py") in self.files:
            configured = "pytest" in self.files.text(join(folder, "pyproject.toml"))
            commands = ["python3 manage.py test", "python3 -m pytest"]
            return commands[::-1] if configured or join(folder, "pytest.ini") in self.files else commands
        return ["python3 -m unittest" if self._is_plain_unittest(folder) else "python3 -m pytest"]

    def _is_plain_unittest(self, folder: str) -> bool:
        """Whether unittest would find every test, so that pytest needn't be installed."""
        for path in self._tests(folder):
            parent, _, name = path.rpartition("/")
            found = name.startswith("test") and (parent == folder or f"{parent}/__init__.py" in self.files)
            text = self.files.text(path)
            if not found or "TestCase" not in text or re.search("pytest|^def test", text, re.MULTILINE):
                return False
        return not any(is_inside(each, folder) for each in self.files.folders_with("conftest.py"))

    def _setup(self, folder: str, commands: list[Command]) -> list[str]:
        uses_pytest = not self._is_plain_unittest(folder) or any("pytest" in each.words for each in commands)
        added = self._added_by_ci(folder, commands) + (["pytest"] if uses_pytest else [])
        last = [shlex.join(["uv", "pip", "install", "-q", *dict.fromkeys(added)])] if added else []
        if not self._declares_something(folder):
            # With nothing declared, the repo may count on what the host's Python has.
            return [f"{VENV} --system-site-packages", *last] if last else []
        manager, extras, groups = self._manager(folder), *self._for_tests(folder, commands)
        if manager == "pip":
            return [VENV, self._pip_install(folder, commands, extras, groups), *last]
        if manager == "uv":
            plain = "uv sync --frozen --inexact --all-packages --python .venv"
            options = [*(f"--extra={each}" for each in extras), *(f"--group={each}" for each in groups)]
        elif manager == "poetry":
            plain = "poetry install --no-interaction"
            options = [*(f"--extras={each}" for each in extras), *(f"--with={each}" for each in groups)]
        else:
            plain = "pdm install --frozen-lockfile"
            options = [f"--group={each}" for each in (*extras, *groups)]
        return [VENV, f"{plain} {shlex.join(options)} || {plain}" if options else plain, *last]

    def _added_by_ci(self, folder: str, commands: list[Command]) -> list[str]:
        """The arguments that install what CI adds to the project's own dependencies."""
        added = []
        for command in (each for each in commands if each.words[0] == "uv"):
            for name in option(command.words, "--with"):
                is_local = "/" in name and self._is_package(join(command.folder, name.partition("[")[0]))
                if not (is_local or JOB_TOOLS.match(name) or self._is_a_copy(folder, name)):
                    added.append(name)
            paths = [join(command.folder, path) for path in option(command.words, "--with-requirements")]
            added += [f"--requirement={_path_from(folder, path)}" for path in paths if path in self.files]
        # Editable, because a copy would go on testing the base's code.
        others = {
            path: extras for path, extras in self._installed_folders(commands).items() if path != folder
        }
        return added + [f"--editable={_path_from(folder, path)}{extras}" for path, extras in others.items()]

    def _is_a_copy(self, folder: str, requirement: str) -> bool:
        """Whether installing it would put a release or a build in the place of the worktree's code."""
        if re.fullmatch(r"\./?(?:\[.*\])?|[^:]*\.(?:whl|tar\.gz)", requirement):
            return join(folder, requirement) not in self.files  # A committed wheel is a dependency.
        members = [each for each in self.projects if self._workspace_of(each) == folder]
        declared = [self._name(each) for each in (folder, *members)]
        declared += [text_of(mapping(self._manifest(folder), "tool", "poetry").get("name"))]
        legacy = self.files.text(join(folder, "setup.cfg")) + self.files.text(join(folder, "setup.py"))
        declared += re.findall(r"""\bname\s*=\s*["']?([\w.-]+)""", legacy)[:1]
        own = {canonicalize_name(name) for name in declared if name}
        if re.match(r"[\w+]+://", requirement):
            names = re.split(r"\.git\b|[/@#&=]", requirement)[4:]  # after the host and the owner
        else:
            names = re.split(r"[^\w.-]", requirement)[:1]
        return not own.isdisjoint(map(canonicalize_name, names))

    def _for_tests(self, folder: str, commands: list[Command]) -> tuple[list[str], list[str]]:
        """The extras and dependency groups that the tests need."""
        manifest, words = self._manifest(folder), [word for each in commands for word in each.words]
        poetry = mapping(manifest, "tool", "poetry")
        extras = [*mapping(manifest, "project", "optional-dependencies"), *mapping(poetry, "extras")]
        legacy = self.files.text(join(folder, "setup.py")) + self.files.text(join(folder, "setup.cfg"))
        extras += re.findall(
            rf"""(?m)(?:["']|^)({"|".join(FOR_TESTS + FOR_DEVELOPMENT)})["']?\s*[:=]""", legacy
        )
        groups = [*mapping(manifest, "dependency-groups"), *mapping(poetry, "group")]
        named = option(words, "--extra", "--extras", "-E", "--group", "-G", "--with", "--only-group")
        named += re.findall(r"\.\[([^\]]*)\]", " ".join(words))
        named += [self._tox(folder, "extras"), self._tox(folder, "dependency_groups")]
        wanted = {*re.findall(r"[\w.-]+", " ".join(named)), *FOR_TESTS}
        wanted |= {*extras} if {"--all-extras", ":all", "-G:all"} & {*words} else set()
        wanted |= {*groups} if "--all-groups" in words else set()
        if not wanted & {*extras, *groups} or ({*FOR_DEVELOPMENT} & {*groups} and "uv" in words):
            wanted |= {*FOR_DEVELOPMENT}
        in_pip_syntax = re.findall(r"[\w-]+", " ".join(re.findall(r"\.\[([^\]]*)\]", " ".join(words))))
        return sorted(wanted & {*extras} | {*in_pip_syntax}), sorted(wanted & {*groups})

    def _pip_install(self, folder: str, commands: list[Command], extras: list[str], groups: list[str]) -> str:
        installs = [each for each in commands if purpose_of(each.words) is Purpose.INSTALL]
        words = [word for each in installs if PIP_INSTALL.search(each.text) for word in each.words]
        words += [
            word
            for line in self._tox(folder, "deps").split("\n")
            if not re.search("[:{]", line)
            for word in _words(line)
        ]
        named = [join("", re.sub(r"^-r", "", word)) for word in words if word.endswith((".txt", ".in"))]
        usual = [path for path in self.files.under(folder) if TEST_REQUIREMENTS.fullmatch(path)]
        files = [path for path in ("requirements.txt", *(named or usual)) if join(folder, path) in self.files]
        packages = [
            word
            for word in words
            if re.fullmatch(r"[A-Za-z][\w-]*(?:\[[\w,-]+\])?(?:[<>=~!][\w.*<>=!,]+)?", word)
            and not (JOB_TOOLS.match(word) or re.fullmatch(r"install|pip3|python[\d.]*", word))
            and word not in (*groups, *extras, *option(words, "-e", "--editable"))
            and not self._is_a_copy(folder, word)
        ]
        shared = [*(word for path in dict.fromkeys(files) for word in ("-r", path)), *dict.fromkeys(packages)]
        shared += [f"--group={each}" for each in groups]
        manifest = self._manifest(folder)
        attempts = []
        if {"project", "build-system"} & manifest.keys() or join(folder, "setup.py") in self.files:
            attempts += [["-e", f".[{','.join(extras)}]" if extras else ".", *shared]]
        if "project" in manifest:
            # An application may declare its dependencies and still not be a package that builds.
            attempts += [["-r", "pyproject.toml", *(f"--extra={each}" for each in extras), *shared]]
        elif shared:
            attempts += [shared]
        return " || ".join(shlex.join(["uv", "pip", "install", *each]) for each in attempts) or "true"

    def _tox(self, folder: str, key: str) -> str:
        """A setting of tox's default test environment."""
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        with contextlib.suppress(configparser.Error):
            parser.read_string(self.files.text(join(folder, "tox.ini")))
        native = mapping(self._manifest(folder), "tool", "tox", "env_run_base").get(key)
        return parser.get("testenv", key, fallback="\n".join(strings(native)))

    def _python_range(self, folder: str) -> str:
        """`requires-python`, or Poetry's `python`, as a conda range."""
        manifest = self._manifest(folder)
        wanted = text_of(mapping(manifest, "project").get("requires-python"))
        wanted = wanted or text_of(mapping(manifest, "tool", "poetry", "dependencies").get("python"))
        bounds = re.findall(r"(>=?|<=?|==|~=|[\^~]|!=|)\s*(\d+(?:\.\d+)*)", "" if "|" in wanted else wanted)
        ranges = {"^": ">={}", "~=": "~={}", "~": "{}.*", "==": "{}.*", "": "{}.*", "!=": "!={}.*"}
        return ",".join(ranges.get(sign, sign + "{}").format(number) for sign, number in bounds)


def _path_requirements(command: Command) -> list[str]:
    """What a command installs from a path. Any other word without a slash names a package of the index."""
    if PIP_INSTALL.search(command.text):
        listed, editable = command.words, option(command.words, "-e", "--editable")
    else:
        listed, editable = option(command.words, "--with"), option(command.words, "--with-editable")
    return [word for word in listed if "/" in word] + editable


def _path_from(folder: str, path: str) -> str:
    """A path from the repo's root, as a command in `folder` names it."""
    return relpath(f"/{path}", f"/{folder}")


def _words(line: str) -> list[str]:
    """A line of tox's `deps`, as pip's command line would have it."""
    return line.split() if line.startswith("-r") else [line.partition("#")[0].replace(" ", "")]
