"""Maven. A build with modules is one project."""

import posixpath
import re
import shlex
from collections.abc import Sequence

from bot.environment.ci import Command, Job
from bot.environment.ecosystems.ecosystem import Ecosystem, option, outermost, within
from bot.environment.files import join
from bot.environment.model import Project
from bot.environment.versions import wanted_tool
from bot.workspace.tools import Tool

JAVA_LEVEL = re.compile(r"<(?:maven\.compiler\.)?(?:release|source|java\.version)>(?:1\.)?(\d+)<")
TEST_CLASS = re.compile(r"(.*?)src/test/(?:java|kotlin)/(?:.*/)?(\w+Tests?|Test\w+)\.(?:java|kt)")
TEST = "mvn -B -fae test"
MAY_MATCH_NONE = "-Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false"
# `verify` would also run the unit tests again, document, sign, and compare with earlier releases.
INTEGRATION_TESTS = (
    f"mvn -B -fae verify -Dtest=None {MAY_MATCH_NONE}"
    " -Djacoco.skip -Dmaven.javadoc.skip -Dgpg.skip -Djapicmp.skip"
)


class Maven(Ecosystem):
    name = "maven"
    markers = ("pom.xml",)
    suffixes = (".java", ".kt")
    programs = r"mvnw?"

    def folders(self) -> list[str]:
        return outermost(super().folders())

    def describe(self, folder: str, jobs: Sequence[Job]) -> Project:
        level = max(map(int, JAVA_LEVEL.findall(self.files.text(join(folder, "pom.xml")))), default=8)
        # Surefire fetches its JUnit provider only when a test runs, so one of each module does.
        samples = {
            found[1]: found[2] for path in self.files.under(folder) if (found := TEST_CLASS.fullmatch(path))
        }
        warm_up = (
            f"mvn -B -q -fn test -Dtest={','.join(sorted({*samples.values()})) or 'None'}"
            f" {MAY_MATCH_NONE} -Dmaven.test.failure.ignore"
        )
        jdk = wanted_tool("jdk", self.files, folder, jobs, needed := f">={max(level, 8)}")
        if level < 8 and jdk == Tool(name="jdk", version=needed):
            # Newer JDKs refuse to compile for it, and break the mocking libraries of its time.
            jdk = Tool(name="jdk", version=needed, prefer="8")
        return Project(
            folder=folder,
            ecosystem=self.name,
            tools=[
                jdk,
                # It builds what older ones did, and many a parent POM demands it.
                Tool(name="maven", version=">=3.9,<4"),
            ],
            setup=[within(folder, warm_up), within(folder, "mvn -B -q clean")],
            candidates=[[within(folder, TEST)]],
            optional=[within(folder, INTEGRATION_TESTS)] if self._runs_failsafe(folder, jobs) else [],
        )

    def _runs_failsafe(self, folder: str, jobs: Sequence[Job]) -> bool:
        """Whether CI runs integration tests, which come after the test phase."""
        goals = {word for job in jobs for command in job.commands for word in command.words}
        has_tests = any(path.endswith(("IT.java", "IT.kt")) for path in self.files.under(folder))
        return has_tests and bool(goals & {"verify", "install"})

    def target_of(self, command: Command) -> str:
        named = "".join(option(command.words, "-f", "--file")[:1])
        return join(command.folder, posixpath.dirname(named) if named.endswith(".xml") else named)

    def adapt(self, command: Command) -> str | None:
        """The test phase with CI's profiles and properties. Later phases sign, package and document."""
        kept = re.findall(r"(?:^| )(-[DPf]) ?([^\s$]+)", " ".join(command.words).replace(" -fae", ""))
        if any(value.startswith("test=") for _, value in kept) or option(command.words, "-pl", "--projects"):
            return None
        file = [word for name in option(command.words, "-f", "--file") for word in ("-f", name)]
        return " ".join([TEST, *map(shlex.quote, [*file, *(a + b for a, b in kept if a != "-f")])])
