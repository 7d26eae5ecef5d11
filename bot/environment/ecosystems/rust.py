"""Cargo packages. A workspace is one project."""

import posixpath
import re
from collections.abc import Sequence

from bot.environment.ci import Command, Job
from bot.environment.ecosystems.ecosystem import Ecosystem, option, within
from bot.environment.files import is_inside, join, mapping, text_of
from bot.environment.model import Project
from bot.environment.versions import version_number, wanted_tool
from bot.workspace.tools import Tool


class Rust(Ecosystem):
    name = "rust"
    markers = ("Cargo.toml",)
    suffixes = (".rs",)
    programs = r"cargo"

    def folders(self) -> list[str]:
        crates = super().folders()
        roots = [folder for folder in crates if "workspace" in self.files.toml(join(folder, "Cargo.toml"))]
        return [each for each in crates if each in roots or not any(is_inside(each, root) for root in roots)]

    def describe(self, folder: str, jobs: Sequence[Job]) -> Project:
        path = join(folder, "Cargo.toml")
        manifest = self.files.toml(path)
        test = "cargo test --workspace" if "workspace" in manifest else "cargo test"
        used = [join(folder, each) for each in re.findall(r'\bpath\s*=\s*"([^"]+)"', self.files.text(path))]
        return Project(
            folder=folder,
            ecosystem=self.name,
            tools=[self._toolchain(folder, jobs)],
            # Built once here, the dependencies need no compiling in each trial.
            setup=[within(folder, "cargo fetch"), within(folder, f"{test} --no-run || true")],
            candidates=[[within(folder, test)]],
            depends_on=[other for other in self.projects if other in used],
        )

    def target_of(self, command: Command) -> str:
        manifests = option(command.words, "--manifest-path")
        return join(command.folder, *map(posixpath.dirname, manifests))

    def adapt(self, command: Command) -> str | None:
        partial = {"-p", "--package", "--test", "--doc", "--lib", "--no-default-features", "--examples"}
        if partial & {*command.words}:
            return None
        is_workspace = "workspace" in self.files.toml(join(self.target_of(command), "Cargo.toml"))
        if is_workspace and not {"--workspace", "--all"} & {*command.words}:
            return command.text.replace("cargo test", "cargo test --workspace", 1)
        return command.text

    def _toolchain(self, folder: str, jobs: Sequence[Job]) -> Tool:
        manifest = self.files.toml(join(folder, "Cargo.toml"))
        package = mapping(manifest, "workspace", "package") or mapping(manifest, "package")
        least = version_number("rust", text_of(package.get("rust-version")))
        tool = wanted_tool("rust", self.files, folder, jobs, f">={least}" if least else "")
        pin = self.files.nearest(folder, "rust-toolchain.toml") or self.files.nearest(
            folder, "rust-toolchain"
        )
        channel = text_of(mapping(self.files.toml(pin), "toolchain").get("channel")) or self.files.text(pin)
        return tool.model_copy(update={"prefer": version_number("rust", channel) or tool.prefer})
