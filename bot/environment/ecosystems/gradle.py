"""Gradle. A build with subprojects is one project."""

import re
from collections.abc import Sequence

from bot.environment.ci import Command, Job
from bot.environment.ecosystems.ecosystem import Ecosystem, option, outermost, within
from bot.environment.files import join
from bot.environment.model import Project
from bot.environment.versions import wanted_tool
from bot.workspace.tools import Tool

TOOLCHAIN = re.compile(r"(?:JavaLanguageVersion\.of|jvmToolchain)\((\d+)\)")
# The first Gradle that runs on each JDK.
NEWEST_JDK = {(9, 1): 25, (8, 5): 21, (7, 3): 17, (5, 0): 11, (0, 0): 8}
OLDEST_INSTALLED = 5  # conda-forge has no earlier major version
# As properties, since a Gradle before 6.6 refuses the option.
NO_CONFIGURATION_CACHE = (
    "-Dorg.gradle.configuration-cache=false -Dorg.gradle.unsafe.configuration-cache=false"
)
TEST = "gradle test --continue"
# Downloads what the tests need at run time, which compiling them doesn't.
RESOLVE_ALL = (
    "allprojects { tasks.register('resolveAll') { doLast { project.configurations"
    ".findAll { it.canBeResolved && it.name ==~ /(?i).*(classpath|jacoco).*/ }"
    ".each { it.incoming.artifactView { lenient(true) }.files.files } } } }"
)


class Gradle(Ecosystem):
    name = "gradle"
    markers = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
    suffixes = (".java", ".kt")
    programs = r"gradlew?"

    def folders(self) -> list[str]:
        # Beside a pom.xml, it would only run the same tests again.
        return [each for each in outermost(super().folders()) if join(each, "pom.xml") not in self.files]

    def describe(self, folder: str, jobs: Sequence[Job]) -> Project:
        wrapper = self.files.text(join(folder, "gradle/wrapper/gradle-wrapper.properties"))
        version = re.search(r"gradle-((\d+)\.(\d+)[\d.]*)-", wrapper)
        release = (int(version[2]), int(version[3])) if version else max(NEWEST_JDK)
        newest = next(jdk for first, jdk in NEWEST_JDK.items() if release >= first)
        jdk = wanted_tool(
            "jdk", self.files, folder, jobs, f">={17 if release >= (9, 0) else 8},<{newest + 1}"
        )
        if toolchain := TOOLCHAIN.search(
            "".join(self.files.text(join(folder, name)) for name in self.markers)
        ):
            jdk = jdk.model_copy(update={"prefer": toolchain[1]})
        # Each major version drops what the one before deprecated, and 9 runs on no JDK before 17.
        allowed = "" if release >= (9, 0) else f"<{min(max(release[0] + 1, OLDEST_INSTALLED) + 1, 9)}"
        warm_up = (
            f"gradle -q {NO_CONFIGURATION_CACHE} --continue -I $TMPDIR/all.gradle resolveAll testClasses"
        )
        return Project(
            folder=folder,
            ecosystem=self.name,
            # Not the wrapper itself, which fetches Gradle into each new home folder.
            tools=[jdk, Tool(name="gradle", version=allowed, prefer=version[1] if version else "")],
            setup=[within(folder, f'echo "{RESOLVE_ALL}" > $TMPDIR/all.gradle; {warm_up}; gradle -q clean')],
            candidates=[[within(folder, TEST)]],
        )

    def target_of(self, command: Command) -> str:
        return join(command.folder, *option(command.words, "-p", "--project-dir"))

    def adapt(self, command: Command) -> str | None:
        properties = [word for word in command.words if re.fullmatch(r"-[DP][\w.=,:-]+", word)]
        return None if self.target_of(command) != command.folder else " ".join([TEST, *properties])
