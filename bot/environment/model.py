"""What is known about how a repo is built and tested."""

import re
from collections.abc import Collection, Iterable
from enum import StrEnum

from pydantic import BaseModel

from bot.config import Service
from bot.environment.files import is_inside
from bot.verify.paths import is_docs, is_octospec, matches
from bot.workspace.tools import Tool

# Stands as the ecosystem of the project that holds the `setup` of the config or a recipe.
GIVEN_SETUP = "setup"
# What the gates watch that an operator has named. They may need any project's set-up.
EVERYTHING = ["**"]


class Source(StrEnum):
    """Where an environment's gates come from."""

    FILES = "files"
    CONFIG = "config"
    MANIFEST = "manifest"  # octo-spec's
    RECIPE = "recipe"


class Project(BaseModel, frozen=True):
    """A part of a repo with gates of its own. Every command starts in the repo's root."""

    folder: str
    ecosystem: str
    suffixes: tuple[str, ...] = ()  # of the files in its language
    tools: list[Tool] = []
    setup: list[str] = []
    # Lists of gates, the best first. The first that runs on the base commit is used.
    candidates: list[list[str]] = []
    # Linters and further suites. Each is used if it runs on the base commit and adds something.
    optional: list[str] = []
    installed_by: str | None = None  # the workspace whose set-up serves this project
    depends_on: list[str] = []  # the folders of other projects
    watches: list[str] = []  # the globs that start its CI, where that has a filter
    programs: str | None = None  # a folder that set-up fills with programs
    is_declared: bool = True  # False: there is no manifest, and only its test files give it away

    @property
    def name(self) -> str:
        return project_name(self.folder, self.ecosystem)


def project_name(folder: str, ecosystem: str) -> str:
    return f"{folder or 'root'} ({ecosystem})"


class Environment(BaseModel, frozen=True):
    source: Source = Source.FILES
    projects: list[Project] = []
    pinned_tools: list[Tool] = []  # the config's, which win over the projects' own
    service_tools: list[Tool] = []
    services: list[Service] = []
    service_names: list[str] = []  # for people, such as "mysql:8.0 on port 3306"
    unknown_services: list[str] = []  # images that CI starts and the bot can't
    host_names: list[str] = []
    env: dict[str, str] = {}
    trusted: bool = True  # False while a model's recipe has not been accepted
    build_files: str = ""  # a hash of the manifests, lock files and Makefiles

    @property
    def gated(self) -> list[Project]:
        return [project for project in self.projects if project.candidates or project.optional]

    def affected_by(self, paths: Iterable[str]) -> list[Project]:
        """The projects with gates that a change to these files can affect."""
        paths = [path for path in paths if not is_octospec(path)]
        folders = {project.folder for path in paths for project in self._reached_by(path)}
        while more := {each.folder for each in self.projects if folders & {*each.depends_on}} - folders:
            folders |= more
        # A workspace's own gates, such as its linter, cover its members.
        workspaces = {project.installed_by for project in self.projects if project.folder in folders}
        affected = [each for each in self.gated if each.folder in folders or each.name in workspaces]
        # Prose that belongs to no project is still judged by something.
        return affected or (self.gated[:1] if all(map(is_docs, paths)) else self.gated)

    def owners_of(self, path: str) -> list[Project]:
        """The innermost project of the file's language, or else the innermost projects of any."""
        around = self._around(path)
        return _innermost([project for project in around if path.endswith(project.suffixes)] or around)

    def only(self, projects: Collection[Project]) -> "Environment":
        """This environment, cut down to these projects and the workspaces that install them."""
        if any(project.watches == EVERYTHING for project in projects):
            return self
        names = {name for project in projects for name in (project.name, project.installed_by)}
        names |= {project.name for project in self.projects if project.ecosystem == GIVEN_SETUP}
        ungated: dict[str, list[str]] = {"candidates": [], "optional": []}
        kept = [
            project if project in projects else project.model_copy(update=ungated)
            for project in self.projects
            if project.name in names
        ]
        return self.model_copy(update={"projects": kept})

    def with_gates(self, gates: list[str], source: Source) -> "Environment":
        """These gates judge every change. The projects that they may need are still set up."""
        words = {word.strip("./") for word in re.findall(r"[\w./@-]+", " ".join(gates))}
        named = [
            project
            for project in self.projects
            if not project.folder or any(is_inside(word, project.folder) for word in words)
        ]
        needed = [each for each in self.only(named or self.projects).projects if each.is_declared]
        projects = [each.model_copy(update={"candidates": [], "optional": []}) for each in needed]
        own = Project(folder="", ecosystem=source.value, candidates=[gates], watches=EVERYTHING)
        return self.model_copy(update={"projects": [*projects, own], "source": source})

    def with_setup(self, commands: list[str]) -> "Environment":
        """These commands take the place of every project's set-up."""
        projects = [
            each.model_copy(update={"setup": []}) for each in self.projects if each.ecosystem != GIVEN_SETUP
        ]
        own = Project(folder="", ecosystem=GIVEN_SETUP, setup=commands)
        return self.model_copy(update={"projects": [own, *projects]})

    def _around(self, path: str) -> list[Project]:
        return [project for project in self.projects if is_inside(path, project.folder)]

    def _reached_by(self, path: str) -> list[Project]:
        owners = [*self.owners_of(path), *_innermost(self._around(path))]
        if is_docs(path):
            return owners
        watching = [project for project in self.projects if matches(path, project.watches)]
        # A file of no project, such as shared test data, can affect any whose CI doesn't say otherwise.
        return [*watching, *(owners or (project for project in self.projects if not project.watches))]


def _innermost(projects: list[Project]) -> list[Project]:
    folder = max((project.folder for project in projects), key=len, default=None)
    return [project for project in projects if project.folder == folder]
