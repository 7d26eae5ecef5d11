"""Narrowing Maven and Gradle to some tests, and measuring their lines with JaCoCo."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from bot.verify.runners.reports import MAX_BYTES
from bot.verify.runners.results import TestResult
from bot.workspace.folders import read_inside
from bot.workspace.worktree import Worktree

SOURCES = (".java", ".kt", ".groovy", ".scala")
TEST = re.compile(r"((?:\w+\.)*\w+)\.(\w+)(?:\[.*)?", re.DOTALL)
MAVEN_ALLOWS_NONE = (
    "-DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false -Dfailsafe.failIfNoSpecifiedTests=false"
)
REPORT_SECONDS = 120


def with_only(worktree: Worktree, tests: Sequence[TestResult]) -> Worktree:
    """The worktree with settings that make Maven and Gradle run just these tests."""
    wanted = set()
    for test in tests:
        if test.file and test.file.endswith(SOURCES):
            # A test with only a display name is run with its whole class.
            named = TEST.fullmatch(test.name)
            owner = named[1].replace(".", "*") if named else f"{PurePosixPath(test.file).stem}*"
            wanted.add((owner, named[2] if named else ""))
    maven = ",".join(f"{owner}#{method}*" for owner, method in sorted(wanted)) or "None"
    gradle = ",".join(f"*{owner}.{method}*" for owner, method in sorted(wanted)) or "None"
    options = f"-Dtest={maven} -Dit.test={maven} {MAVEN_ALLOWS_NONE} -Djacoco.skip=true"
    return worktree.with_env(
        MAVEN_ARGS=f"{worktree.spec.env.get('MAVEN_ARGS', '')} {options}", OCTO_CODE_GRADLE_TESTS=gradle
    )


class Jacoco:
    """One measurement of executed lines with JaCoCo. `jars` is the folder of its jar files."""

    def __init__(self, worktree: Worktree, jars: Path, watched: Sequence[str]) -> None:
        self.jars, self.watched = jars, [path for path in watched if path.endswith(SOURCES)]
        self._worktree, self._home = worktree, worktree.sandbox.home_of(worktree.spec)
        self._classes = sorted({f"{PurePosixPath(path).stem}*" for path in self.watched})

    @property
    def variables(self) -> dict[str, str]:
        # Not Surefire's argLine, which many a pom.xml overwrites.
        includes = ":".join(f"*{name}" for name in self._classes)
        agent = (
            f"-javaagent:{self.jars}/jacocoagent.jar=destfile={self._home}/jacoco.exec,includes={includes}"
        )
        return {
            "JAVA_TOOL_OPTIONS": f"{self._worktree.spec.env.get('JAVA_TOOL_OPTIONS', '')} {agent}".strip()
        }

    async def executed_lines(self) -> dict[str, list[int]]:
        names = " -o ".join(f"-name {shlex.quote(f'{name}.class')}" for name in self._classes)
        report = shlex.join(
            ["java", "-jar", f"{self.jars}/jacococli.jar", "report", f"{self._home}/jacoco.exec"]
        )
        classes = rf"find . -path '*/classes/*' \( {names} \) -printf '--classfiles\0%p\0'"
        output = shlex.quote(f"{self._home}/jacoco.xml")
        await self._worktree.run(f"{classes} | xargs -0 {report} --xml {output}", timeout=REPORT_SECONDS)
        home = self._worktree.spec.home
        try:
            return self._parse(read_inside(home, home / "jacoco.xml", MAX_BYTES) or b"")
        except (ElementTree.ParseError, LookupError, ValueError):
            return {}

    def _parse(self, report: bytes) -> dict[str, list[int]]:
        found = {}
        for package in ElementTree.fromstring(report).iter("package"):
            for source in package.iter("sourcefile"):
                name = source.attrib["name"]
                # Kotlin's folders need not follow its packages.
                paths = [each for each in self.watched if PurePosixPath(each).name == name]
                exact = [each for each in paths if each.endswith(f"{package.attrib['name']}/{name}")]
                for path in exact or paths:
                    found[path] = [
                        int(line.attrib["nr"]) for line in source.iter("line") if line.get("ci") != "0"
                    ]
        return found
