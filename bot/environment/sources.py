"""Putting a repo's environment together. The config wins, then octo-spec's manifest, a recipe, the files."""

import asyncio
import hashlib
from dataclasses import dataclass
from pathlib import Path

from cachetools import LRUCache

from bot.config import Repo
from bot.environment.discovery import discover
from bot.environment.files import read_files
from bot.environment.model import Environment, Project, Source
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


def records_of(repo: Repo, mirror: Mirror, sandbox: Sandbox, caches: Path) -> Records:
    settings = [repo.junit, repo.forward, repo.allow_hosts, sandbox.config.model_dump(mode="json")]
    return Records(caches / "environments" / mirror.key, settings)


@dataclass(frozen=True)
class Sources:
    """Where a repo's environment comes from. `commit` must be a trusted one."""

    repo: Repo
    git: Git
    commit: str
    records: Records

    @classmethod
    def of(cls, repo: Repo, mirror: Mirror, commit: str, sandbox: Sandbox, caches: Path) -> "Sources":
        return cls(repo, mirror.git, commit, records_of(repo, mirror, sandbox, caches))

    @property
    def is_configured(self) -> bool:
        """Whether the operator has said how to set up or test the repo, which no recipe overrules."""
        return bool(self.repo.gates) or self.repo.setup is not None

    @property
    def is_fully_configured(self) -> bool:
        return bool(self.repo.gates) and self.repo.setup is not None

    async def environment(self) -> Environment:
        if stored := await self.recipe_in_use():
            return await self.following(stored)
        return _with_config(await self._without_stored_recipe(), self.repo)

    async def recipe_in_use(self) -> StoredRecipe | None:
        """The stored recipe, until the repo's files say something new."""
        stored = None if self.is_configured else self.records.recipe()
        return stored if stored and stored.replaces == await self.outline() else None

    async def following(self, stored: StoredRecipe) -> Environment:
        found = await self._without_stored_recipe()
        return _with_config(
            stored.recipe.laid_over(found, trusted=stored.accepted, commit=self.commit), self.repo
        )

    async def outline(self) -> str:
        """A hash of the commands that the repo's own files give."""
        found = (await self._without_stored_recipe()).model_dump_json(exclude={"build_files"})
        return hashlib.sha256(found.encode()).hexdigest()[:16]

    async def _without_stored_recipe(self) -> Environment:
        key = (self.commit, tuple(self.repo.gates), self.repo.octospec, self.is_fully_configured)
        if (found := _discovered.get(key)) is None:
            found = _discovered[key] = await self._read()
        return found

    async def _read(self) -> Environment:
        files = await read_files(self.git, self.commit)
        found = await asyncio.to_thread(discover, files, self.repo.gates)
        if self.is_fully_configured:
            found = _only_tools(found, " ".join([*self.repo.gates, *(self.repo.setup or [])]))
        elif RECIPE_FILE in files:
            recipe = parse(Recipe, files.text(RECIPE_FILE).encode(), RECIPE_FILE)
            found = recipe.laid_over(found, trusted=True, commit=self.commit)
        if self.repo.gates:
            return found.with_gates(self.repo.gates, Source.CONFIG)
        manifest = await read_manifest(self.git, self.commit) if self.repo.octospec else None
        if manifest and manifest.gates:
            return _narrowed(found, manifest.gates) or found.with_gates(manifest.gates, Source.MANIFEST)
        return found


def _only_tools(found: Environment, commands: str) -> Environment:
    """The operator's commands stand by themselves, so they only get the tools that the host lacks."""
    names = {tool.name for project in found.projects for tool in project.tools}
    tools = [Tool(name=name) for name in sorted(names) if name not in INSTALLERS or name in commands]
    return Environment(
        projects=[Project(folder="", ecosystem="tools", tools=tools)], build_files=found.build_files
    )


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


def _with_config(found: Environment, repo: Repo) -> Environment:
    found, update = found if repo.setup is None else found.with_setup(repo.setup), dict[str, object]()
    if repo.services or repo.forward:
        update = {"services": repo.services, "service_names": [each.run for each in repo.services]}
        update |= {"service_tools": [], "unknown_services": []}
    pinned = [Tool(name=name, version=version) for name, version in repo.tools.items()]
    pinned += [tool for tool in found.pinned_tools if tool.name not in repo.tools]
    update |= {"env": found.env | repo.env, "pinned_tools": pinned}
    return found.model_copy(update=update)
