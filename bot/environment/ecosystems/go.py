"""Go modules."""

import re
from collections.abc import Sequence

from bot.environment.ci import Command, Job
from bot.environment.ecosystems.ecosystem import Ecosystem, option, within
from bot.environment.files import join
from bot.environment.model import Project
from bot.environment.versions import wanted_tool


class Go(Ecosystem):
    name = "go"
    markers = ("go.mod",)
    suffixes = (".go",)
    programs = r"go|gotestsum|golangci-lint|staticcheck"

    def describe(self, folder: str, jobs: Sequence[Job]) -> Project:
        module = self.files.text(join(folder, "go.mod"))
        least = re.search(r"^go (\d+(?:\.\d+)*)", module, re.MULTILINE)
        replaced = [join(folder, path) for path in re.findall(r"=>\s*(\.\S*)", module)]
        required = set(module.split())
        return Project(
            folder=folder,
            ecosystem=self.name,
            # A newer Go builds older modules as they were, so CI's version doesn't matter.
            tools=[wanted_tool("go", self.files, folder, [], f">={least[1]}" if least else "")],
            setup=[within(folder, "go mod download")],
            candidates=[[within(folder, "go test ./...")]],
            optional=[within(folder, "go vet ./...")],
            depends_on=[
                other
                for other in self.projects
                if other != folder and (other in replaced or self._path(other) in required)
            ],
        )

    def target_of(self, command: Command) -> str:
        return join(command.folder, *option(command.words, "-C"))

    def adapt(self, command: Command) -> str | None:
        # With some packages only, `go test` would miss a change in any other.
        whole = "./..." in command.words or "go list" in command.text
        return command.text if whole or command.words[0] != "go" else None

    def _path(self, folder: str) -> str | None:
        found = re.search(r"^module\s+(\S+)", self.files.text(join(folder, "go.mod")), re.MULTILINE)
        return found[1] if found else None
