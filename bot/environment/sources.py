"""Putting a repo's environment together. The config wins, then octo-spec's manifest, a recipe, the files."""

import asyncio
import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from cachetools import LRUCache

from bot.config import Repo
from bot.environment.discovery import discover
from bot.environment.files import read_files
from bot.environment.model import CONFIGURED_SETUP, EVERYTHING, Environment, Project, Source
from bot.environment.recipe import RECIPE_FILE, Recipe
from bot.environment.records import Records, StoredRecipe
from bot.octospec.documents import parse
from bot.octospec.manifest import read_manifest
from bot.workspace.git import Git
from bot.workspace.mirror import Mirror
from bot.workspace.sandbox import Sandbox
from bot.workspace.tools import Tool

INSTALLERS = ("uv", "poetry", "pdm")

_discovered = LRUCache[object, Environment](64)


@dataclass(frozen=True)
class Sources:
    """Where a repo's environment comes from. `commit` must be a trusted one."""

    repo: Repo
    git: Git
    commit: str
    records: Records

    @classmethod
    def of(cls, repo: Repo, mirror: Mirror, commit: str, sandbox: Sandbox, caches: Path) -> "Sources":
        settings = [repo.junit, repo.forward, repo.allow_hosts, sandbox.config.model_dump(mode="json")]
        return cls(repo, mirror.git, commit, Records(caches / "environments" / mirror.key, settings))

    @property
    def is_configured(self) -> bool:
        """Whether the operator has said how to set up or test the repo, which no recipe overrules."""
        return bool(self.repo.gates) or self.repo.setup is not None

    async def environment(self) -> Environment:
        if stored := await self.recipe_in_use():
            return self.following(stored)
        return _with_config(await self._without_stored_recipe(), self.repo)

    async def recipe_in_use(self) -> StoredRecipe | None:
        """The stored recipe, until the repo's files say something new."""
        stored = None if self.is_configured else self.records.recipe()
        return stored if stored and stored.replaces == await self.outline() else None

    def following(self, stored: StoredRecipe) -> Environment:
        # Nothing says which files a recipe depends on, so it is tried anew on every base.
        return _with_config(
            stored.recipe.environment(trusted=stored.accepted, build_files=self.commit), self.repo
        )

    async def outline(self) -> str:
        """A hash of the commands that the repo's own files give."""
        found = (await self._without_stored_recipe()).model_dump_json(exclude={"build_files"})
        return hashlib.sha256(found.encode()).hexdigest()[:16]

    async def _without_stored_recipe(self) -> Environment:
        key = (self.commit, tuple(self.repo.gates), self.repo.octospec)
        if (found := _discovered.get(key)) is None:
            found = _discovered[key] = await self._read()
        return found

    async def _read(self) -> Environment:
        files = await read_files(self.git, self.commit)
        if RECIPE_FILE in files:
            recipe = parse(Recipe, files.text(RECIPE_FILE).encode(), RECIPE_FILE)
            found = recipe.environment(trusted=True, build_files=self.commit)
        else:
            found = await asyncio.to_thread(discover, files, self.repo.gates)
        if self.repo.gates:
            return _with_gates(found, self.repo.gates, Source.CONFIG)
        manifest = await read_manifest(self.git, self.commit) if self.repo.octospec else None
        if manifest and manifest.gates:
            return _narrowed(found, manifest.gates) or _with_gates(found, manifest.gates, Source.MANIFEST)
        return found


def _narrowed(found: Environment, gates: list[str]) -> Environment | None:
    """Where the manifest lists gates that were found, as onboarding does, each stays with its project."""

    def own(project: Project) -> list[str]:
        known = {*project.optional, *(gate for each in project.candidates for gate in each)}
        return [gate for gate in gates if gate in known]

    if {*gates} - {gate for project in found.projects for gate in own(project)}:
        return None
    projects = [
        project.model_copy(update={"candidates": [own(project)] if own(project) else [], "optional": []})
        for project in found.projects
    ]
    return found.model_copy(update={"projects": projects, "source": Source.MANIFEST})


def _with_gates(found: Environment, gates: list[str], source: Source) -> Environment:
    """These gates judge every change. The projects that they may need are still set up."""
    words = {word.strip("./") for word in re.findall(r"[\w./@-]+", " ".join(gates))}
    named = [
        project
        for project in found.projects
        if not project.folder or any(f"{word}/".startswith(f"{project.folder}/") for word in words)
    ]
    needed = [each for each in found.only(named or found.projects).projects if each.is_declared]
    projects = [each.model_copy(update={"candidates": [], "optional": []}) for each in needed]
    own = Project(folder="", ecosystem=source.value, candidates=[gates], watches=EVERYTHING)
    return found.model_copy(update={"projects": [*projects, own], "source": source})


def _with_config(found: Environment, repo: Repo) -> Environment:
    projects, update = found.projects, dict[str, object]()
    if repo.setup is not None:
        mentioned = " ".join([*repo.setup, *repo.gates]) if repo.gates else " ".join(INSTALLERS)
        projects = [
            each.model_copy(
                update={
                    "setup": [],
                    "tools": [
                        tool for tool in each.tools if tool.name not in INSTALLERS or tool.name in mentioned
                    ],
                }
            )
            for each in projects
        ]
        projects.insert(0, Project(folder="", ecosystem=CONFIGURED_SETUP, setup=repo.setup))
    if repo.services or repo.forward:
        update = {"services": repo.services, "service_names": [each.run for each in repo.services]}
        update |= {"service_tools": [], "unknown_services": []}
    pinned = [Tool(name=name, version=version) for name, version in repo.tools.items()]
    update |= {"projects": projects, "env": found.env | repo.env, "pinned_tools": pinned}
    return found.model_copy(update=update)
