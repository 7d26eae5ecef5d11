"""The results of Maven's and Gradle's tests, each with its source file, and the files that didn't compile."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from bot.verify.commands import runs_no_tests
from bot.verify.languages.jvm.focus import SOURCES
from bot.verify.paths import is_test
from bot.verify.runners.diagnostics import files_with_errors
from bot.verify.runners.junit import parse_junit
from bot.verify.runners.reports import MAX_BYTES, MAX_FILES
from bot.verify.runners.results import Case, Report
from bot.workspace.folders import read_inside
from bot.workspace.git import GitError
from bot.workspace.sandbox import Finished
from bot.workspace.worktree import Worktree

BUILD_FILES = ("pom.xml", ".gradle", ".gradle.kts")
MAX_SOURCE = 2**20
STYLE_CHECKS = "checkstyle spotless.check pmd spotbugs rat license formatter fmt impsort spring-javaformat"

NOT_COMPILED = {
    "maven": re.compile(r"Failed to execute goal \S+:(?:compile|testCompile|test-compile)\b"),
    "gradle": re.compile(r"Execution failed for task '\S*:compile\w*'"),
}
STOPPED = re.compile(r"The forked VM terminated|^\[INFO\] .* \.* ?SKIPPED$", re.MULTILINE)
PACKAGE = re.compile(r"^package\s+([\w.]+)", re.MULTILINE)
CLASS = re.compile(r"\b(?:class|object)\s+(\w+)")
# After the method's name: Kotlin's mark of `internal`, then the types of the parameters.
SIGNATURE = re.compile(r"(?:\$\w+)?(?:(?<! )(?:\([^()]*\)|\{[^{}]*\}))?$")
ADDRESS = re.compile(r"(?<=[\w;])@[0-9a-f]{5,8}\b|\$\$Lambda[$/\w]*")


@dataclass
class Builds:
    """The Maven and Gradle builds of one checkout, during one gate."""

    tree: Path
    files: list[str]
    started: int  # as the file system tells the time
    read: set[Path] = field(default_factory=set)  # the report files

    @property
    def gradle(self) -> bool:
        return any(path.endswith(BUILD_FILES[1:]) for path in self.files)

    def complete(
        self, probed: list[Report], command: str, finished: Finished, roots: Sequence[Path]
    ) -> list[Report]:
        """The probes' reports, with Maven's added and each class traced to its file."""
        reports = [*probed, *self._maven(finished.output)]
        for report in (each for each in reports if each.runner in NOT_COMPILED):
            report.cases = [self._traced(case, roots) for case in report.cases]
        for runner, failure in NOT_COMPILED.items():
            if failure.search(finished.output) and not runs_no_tests(command):
                broken = [
                    path for path in files_with_errors(finished.output, roots) if path.endswith(SOURCES)
                ]
                reports.append(Report(runner=runner, unloaded=broken or [runner], ended=True))
        return reports

    def covers(self, path: Path, reports: list[Report]) -> bool:
        """Whether these reports already have the tests of this JUnit file."""
        gradle = "test-results" in path.parts and any(each.runner == "gradle" for each in reports)
        return gradle or path in self.read

    def _maven(self, output: str) -> Iterator[Report]:
        """Read the reports that Surefire and Failsafe have written below each module's pom.xml."""
        report, left = Report(runner="maven", ended=not STOPPED.search(output)), MAX_BYTES
        written = list(islice(self._written(), MAX_FILES + 1))
        report.ended &= len(written) <= MAX_FILES
        for module, path in sorted(written):
            self.read.add(path)
            data = read_inside(self.tree, path, left) or b""
            try:
                cases = list(parse_junit(data))
            except (ElementTree.ParseError, LookupError, ValueError):
                cases, report.ended = [], False
            # Not the file's size: most of that is what the tests printed, and is dropped here.
            left -= sum(len(case.name) + len(case.message) for case in cases)
            suite = path.stem.removeprefix("TEST-")
            for case in cases:
                # A display name may stand in the place of the class.
                named = self._source(case.scope or "", module) or not self._source(suite, module)
                report.cases.append(
                    case.model_copy(update={"file": module, "scope": case.scope if named else suite})
                )
        if written or "The forked VM terminated" in output:
            yield report

    def _written(self) -> Iterator[tuple[str, Path]]:
        for module in (posixpath.dirname(path) for path in self.files if path.endswith("pom.xml")):
            for folder in ("target", "build"):
                paths = (self.tree / module / folder).glob("*/TEST-*.xml")
                yield from ((module, path) for path in paths if path.lstat().st_ctime_ns >= self.started)

    def _traced(self, case: Case, roots: Sequence[Path]) -> Case:
        """Find the source file of a case, which comes with its module as file and its class as scope."""
        place, owner = PurePosixPath(case.file or ""), case.scope or ""
        module = str(next((place.relative_to(root) for root in roots if place.is_relative_to(root)), place))
        file = self._source(owner, module)
        method, bracket, rest = ("" if case.name == owner else case.name).partition("[")
        method = SIGNATURE.sub("", method) or ("" if bracket else "(outside any test)")
        name = f"{owner.rpartition('.')[2].replace('$', '.')}.{method}{bracket}{ADDRESS.sub('', rest)}"
        # A class of one module may run again in another, or have no source here.
        own = file and (module == "." or file.startswith(f"{module}/"))
        return case.model_copy(
            update={"name": name, "file": file, "scope": None if own else f"{module}:{owner}"}
        )

    def _source(self, owner: str, module: str) -> str | None:
        outer = owner.partition("$")[0]
        tail = "/" + outer.replace(".", "/")
        named = self._by_stem.get(outer.rpartition(".")[2], [])
        paths = [path for path in named if f"/{path}".rpartition(".")[0].endswith(tail)]
        return min(
            paths or self._by_class.get(outer, []),
            key=lambda path: (module not in ("", ".") and not path.startswith(f"{module}/"), len(path)),
            default=None,
        )

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self.files:
            found[PurePosixPath(path).stem].append(path)
        return found

    @cached_property
    def _by_class(self) -> dict[str, list[str]]:
        """Index the test files by the classes that they declare, since a name need not match its file."""
        found = defaultdict(list)
        for path in (path for path in self.files if path.endswith(SOURCES) and is_test(path)):
            text = (read_inside(self.tree, self.tree / path, MAX_SOURCE) or b"").decode(errors="replace")
            package = f"{match[1]}." if (match := PACKAGE.search(text)) else ""
            for name in set(CLASS.findall(text)):
                found[package + name].append(path)
        return found


def without_style_checks(worktree: Worktree) -> Worktree:
    """The worktree with Maven's style checks turned off. Many a build runs them before it tests."""
    skips = (f"-D{name}.skip=true" for name in STYLE_CHECKS.split())
    return worktree.with_env(MAVEN_ARGS=" ".join([worktree.spec.env.get("MAVEN_ARGS", ""), *skips]))


async def find_builds(worktree: Worktree) -> Builds | None:
    """Find the Maven and Gradle builds in git's index. Call it just before the gate starts."""
    try:
        files = await worktree.git.paths("ls-files", "--", *(f"*{end}" for end in (*BUILD_FILES, *SOURCES)))
    except GitError:
        return None
    if not any(path.endswith(BUILD_FILES) for path in files):
        return None
    os.utime(worktree.spec.home)
    return Builds(worktree.tree, files, worktree.spec.home.stat().st_ctime_ns)
