"""Node, with npm, pnpm, yarn or bun. Each package of a workspace that has tests is a project."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from wcmatch import glob

from bot.environment.ci import Command, Job, Purpose
from bot.environment.ci.purposes import bare, purpose_of
from bot.environment.ci.scripts import commands_in
from bot.environment.ecosystems.ecosystem import Ecosystem, option, within
from bot.environment.files import is_inside, join, mapping, strings, text_of
from bot.environment.model import Project, project_name
from bot.environment.versions import wanted_tool
from bot.workspace.tools import Tool

LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "pnpm-workspace.yaml": "pnpm",
}
EXEC = {"npm": "npx", "pnpm": "pnpm exec", "yarn": "yarn run", "bun": "bunx"}
TEST_SCRIPTS = ("test", "test:unit", "test:ci", "unit", "tests")
# A script or command that only starts the same script in each package.
FANS_OUT = re.compile(r"\b(?:turbo|lerna|nx|workspaces?|wsrun)\b| (?:-r|-ws|-F|--recursive|--filter)\b")
NEEDS_A_BROWSER = re.compile(r"\b(?:playwright|cypress|karma|wdio|nightwatch)\b|no test specified")
RUNNER = re.compile(r"vitest|jest|mocha|ava|tap")
RUNS_SOME_FILES = re.compile(rf"(?:\w+ )?(?:{RUNNER.pattern})(?: run)? (?!run\b)[^-]")
WITHOUT_A_SCRIPT = {"vitest": "vitest run", "jest": "jest"}
TEST_FILE = re.compile(r"\.(?:test|spec)\.[cm]?[jt]sx?$")
PUBLIC_MIRROR = re.compile(r"^registry\s*=.*(?:mirror|taobao)", re.MULTILINE)


class Node(Ecosystem):
    name = "node"
    markers = ("package.json",)
    suffixes = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".vue")
    programs = r"npm|npx|pnpm|yarn|bunx?|node|turbo|tsc|eslint|vitest|jest|mocha"

    def folders(self) -> list[str]:
        alone = [folder for folder in super().folders() if folder not in self._workspace_of]
        roots = set(self._workspace_of.values())
        members = [
            each for each, root in self._workspace_of.items() if root in alone and self.is_workspace(root)
        ]
        # A package.json below another, with no tests or lock file, only marks an entry point.
        return [
            folder
            for folder in alone
            if folder in roots
            or self._test_script(folder)
            or any(join(folder, name) in self.files for name in LOCK_FILES)
            or not folder
        ] + members

    def describe(self, folder: str, jobs: Sequence[Job]) -> Project:
        root = self._workspace_of.get(folder, folder)
        manager, version = self._manager(root)
        tools = [wanted_tool("node", self.files, folder, jobs, self._node_range(root))]
        if manager != "npm":
            tool = wanted_tool(manager, self.files, root, jobs)
            tools.append(Tool(name=manager, prefer=version) if version else tool)
        return Project(
            folder=folder,
            ecosystem=self.name,
            tools=tools,
            setup=[within(root, self._install(root))] if root == folder else [],
            candidates=[] if self.is_workspace(folder) else self._candidates(folder, root, manager),
            installed_by=None if root == folder else project_name(root, self.name),
            depends_on=self._linked(folder)
            + ([] if root == folder else [root, *self._used_by(folder, root)]),
        )

    def target_of(self, command: Command) -> str:
        folder = join(command.folder, *option(command.words, "--prefix", "-C", "--dir", "--cwd"))
        for name in option(command.words, "--filter", "-F", "-w", "--workspace", "workspace"):
            for member in self._workspace_of:
                if self._package(member).get("name") == name or join(folder, name) == member:
                    return member
        return folder

    def adapt(self, command: Command) -> str | None:
        target = self.target_of(command)
        scripts = mapping(self._package(target), "scripts")
        called = " ".join(text_of(scripts.get(word)) for word in command.words[1:])
        if NEEDS_A_BROWSER.search(called) or re.search(r"--(?:write|fix)\b", called):
            return None
        if purpose_of(command.words) is Purpose.TEST and self.is_workspace(target):
            return None  # each package's own script takes its place
        if RUNS_SOME_FILES.match(bare(command.words)) and self._test_script(target):
            return None
        return re.sub(r"^npm (?:it|cit|install-test|install-ci-test)\b", "npm test", command.text)

    @cached_property
    def _workspace_of(self) -> dict[str, str]:
        """The root of each package that belongs to a workspace."""
        roots, packages = {}, self.files.folders_with("package.json")
        for root in super().folders():
            named = self._package(root).get("workspaces")
            patterns = strings(self.files.yaml(join(root, "pnpm-workspace.yaml")).get("packages"))
            patterns = patterns or strings(mapping(named).get("packages") or named)
            patterns = [re.sub(r"^(!?)\./|/$", r"\1", pattern) for pattern in patterns]
            for folder in packages if patterns else []:
                inside = folder != root and is_inside(folder, root)
                relative = folder.removeprefix(root).lstrip("/")
                if inside and glob.globmatch(relative, patterns, flags=glob.GLOBSTAR | glob.NEGATE):
                    roots[folder] = root
        return roots

    @cached_property
    def _packages(self) -> dict[str, dict[str, Any]]:
        return {
            each: self.files.json(join(each, "package.json"))
            for each in self.files.folders_with(*self.markers)
        }

    def _package(self, folder: str) -> dict[str, Any]:
        return self._packages.get(folder, {})

    def _test_script(self, folder: str) -> str | None:
        scripts = {name: text_of(text) for name, text in mapping(self._package(folder), "scripts").items()}
        usable = (
            name for name in TEST_SCRIPTS if scripts.get(name) and not NEEDS_A_BROWSER.search(scripts[name])
        )
        return next((name for name in usable if not re.fullmatch(r"echo [^&;]*", scripts[name])), None)

    def is_workspace(self, folder: str) -> bool:
        """A workspace with a test runner of its own at the root is one project."""
        if folder not in self._workspace_of.values():
            return False
        script = self._test_script(folder)
        return not script or bool(FANS_OUT.search(self._package(folder)["scripts"][script]))

    def _manager(self, root: str) -> tuple[str, str]:
        """The package manager, and its version if the project pins one."""
        pinned = re.match(
            r"(npm|pnpm|yarn|bun)@\^?([\d.]+)", text_of(self._package(root).get("packageManager"))
        )
        if pinned:
            return pinned[1], pinned[2]
        manager = next((name for file, name in LOCK_FILES.items() if join(root, file) in self.files), "npm")
        if manager == "yarn":
            return manager, "4" if join(root, ".yarnrc.yml") in self.files else "1"
        return manager, ""

    def _install(self, root: str) -> str:
        manager, version = self._manager(root)
        locked = any(join(root, file) in self.files for file in LOCK_FILES if "workspace" not in file)
        if manager == "npm":
            install = f"npm {'ci' if locked else 'install --no-package-lock'} --no-audit --no-fund"
            lenient = f"{install} --legacy-peer-deps --ignore-scripts"
        elif manager == "yarn" and not version.startswith("1"):
            install = "yarn install --immutable" if locked else "yarn install --no-immutable"
            lenient = f"{install} --mode=skip-build"
        else:
            install = f"{manager} install{' --frozen-lockfile' if locked else ''}"
            lenient = f"{install} --ignore-scripts"
        attempts = [install]
        if locked and PUBLIC_MIRROR.search(self.files.text(join(root, ".npmrc"))):
            # A regional mirror may be out of reach. The lock file's checksums hold for any registry.
            attempts.append(
                f"{{ export npm_config_registry=$(cd / && npm config get registry); {install}; }}"
            )
        # An install script often fetches a browser or an app shell, which unit tests do without.
        return " || ".join([*attempts, lenient])

    def _candidates(self, folder: str, root: str, manager: str) -> list[list[str]]:
        if not (script := self._test_script(folder)):
            return [[within(folder, f"{EXEC[manager]} {command}")] for command in self._own_runners(folder)]
        scripts = self._package(folder)["scripts"]
        test = f"{manager} test" if script == "test" and manager != "bun" else f"{manager} run {script}"
        # Without whatever the script does first, such as a linter that is red already.
        runners = [
            f"{EXEC[manager]} {command.text}"
            for command in commands_in(scripts[script], folder, {})
            if RUNNER.fullmatch(command.text.split()[0]) and command.text != scripts[script]
        ]
        candidates = [[within(folder, each)] for each in (test, *runners[:1])]
        builder = folder if root == folder or not self._used_by(folder, root) else root
        if "build" in mapping(self._package(builder), "scripts"):
            candidates.append([within(builder, f"{manager} run build"), within(folder, test)])
        return candidates

    def _own_runners(self, folder: str) -> list[str]:
        """The commands for a package that has tests and depends on a runner, but has no script for it."""
        declared = mapping(self._package(folder), "devDependencies")
        commands = [command for name, command in WITHOUT_A_SCRIPT.items() if name in declared]
        return commands if commands and any(map(TEST_FILE.search, self.files.under(folder))) else []

    def _used_by(self, folder: str, root: str) -> list[str]:
        """The other packages of its workspace that a package depends on."""
        kinds = ("dependencies", "devDependencies", "peerDependencies")
        used = {name for kind in kinds for name in mapping(self._package(folder), kind)}
        members = (member for member, its_root in self._workspace_of.items() if its_root == root)
        return [member for member in members if text_of(self._package(member).get("name")) in used]

    def _linked(self, folder: str) -> list[str]:
        """The folders that a package depends on by path."""
        paths = re.findall(r'"(?:file|link):([^"]+)"', self.files.text(join(folder, "package.json")))
        return [join(folder, path) for path in paths]

    def _node_range(self, root: str) -> str:
        """`engines.node` as a conda range, or nothing if it can't be put as one."""
        alternatives = []
        for part in text_of(mapping(self._package(root), "engines").get("node")).split("||"):
            if not (found := re.match(r"\s*(>=?|[\^~=]?)\s*v?((\d+)(?:\.\d+)*)", part)):
                return ""
            open_ended = found[1].startswith(">")
            alternatives.append(f">={found[2]}" if open_ended else f">={found[2]},<{int(found[3]) + 1}")
        return alternatives[0] if len(alternatives) == 1 else f"({'|'.join(alternatives)})"
