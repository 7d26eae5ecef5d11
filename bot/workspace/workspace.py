"""One run's folder: a git repo of its own that borrows the mirror's objects, and its worktrees."""

import asyncio
import contextlib
import os
import re
import shutil
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.config import Repo
from bot.domain.problems import Problem, Stop
from bot.workspace.folders import copy_folder, remove_folder, remove_soon
from bot.workspace.git import HASH, Git
from bot.workspace.logs import save_log
from bot.workspace.mirror import Logins, Mirror
from bot.workspace.proxy import Network
from bot.workspace.runtime import Runtime, Setup
from bot.workspace.sandbox import Sandbox, SandboxSpec
from bot.workspace.setup import SetupCache, SetupResult, is_manifest
from bot.workspace.submodules import export_submodules
from bot.workspace.worktree import LEFTOVERS, Worktree
from prompts.output import cause_of

SETUP_SECONDS = 1800


class SetupBroken(Stop):
    """Set-up works on the base commit, but not with the change's manifests."""


@dataclass
class Workspace:
    folder: Path
    mirror: Mirror
    sandbox: Sandbox
    caches: Path
    repo: Repo
    base: str
    login: Mapping[str, str] = field(default_factory=dict)
    blocked_hosts: set[str] = field(default_factory=set)
    # A function, where it may not be needed: only running the repo's code takes its toolchains.
    runtime: Runtime | Callable[[], Awaitable[Runtime]] = field(default_factory=Runtime)
    logins: Logins | None = None  # for submodules

    @property
    def git(self) -> Git:
        return Git(self.folder / "repo.git")

    @property
    def keeps_runs_apart(self) -> bool:
        """Whether commands can run side by side. With no sandbox or a forwarded port, they share data."""
        return self.sandbox.isolated and not self.repo.forward

    @property
    def allowed_hosts(self) -> list[str]:
        configured = self.sandbox.config.allow_hosts
        return [*(self._setup_result().hosts if configured is None else configured), *self.repo.allow_hosts]

    async def open(self) -> None:
        """Make the run's repo, unless an earlier step has."""
        if (self.folder / "repo.git/HEAD").exists():
            return
        draft = self.folder / "draft.git"
        # A git that outlives a killed bot can write into a folder while it is being removed.
        worktrees = [ready.parent for ready in self.folder.glob("*/ready")]
        for remains in (draft, self.folder / "repo.git", *worktrees):
            await remove_folder(remains)
        await Git()("clone", "-q", "--bare", "--shared", "--template=", self.mirror.folder, draft)
        (draft / "info").mkdir(exist_ok=True)
        (draft / "info/exclude").write_text("\n".join(LEFTOVERS.split()) + "\n")
        draft.rename(self.folder / "repo.git")

    def leave_out(self, paths: list[str]) -> None:
        """Keep these untracked paths out of every commit."""
        with (self.folder / "repo.git/info/exclude").open("a", errors="surrogateescape") as exclude:
            exclude.writelines("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path) + "\n" for path in paths)

    async def worktree(self, name: str, commit: str) -> Worktree:
        """The worktree of this name as it was left, or else a new one of `commit` plus what set-up made."""
        ready, runtime = self.folder / name / "ready", await self.load_runtime()
        if not ready.exists():
            await self._fill(name, commit)
            ready.touch()
        return self._equipped(self._worktree(name), runtime)

    @contextlib.asynccontextmanager
    async def checkout(self, commit: str) -> AsyncIterator[Worktree]:
        """A clean worktree of `commit` that lasts for the block."""
        name = uuid.uuid4().hex[:8]
        try:
            worktree = await self.worktree(name, commit)
            if setups := await self._setups_due(commit):
                for setup in setups:
                    if problem := await self._run_setup(worktree, setup):
                        raise SetupBroken(problem.code, **problem.facts)
                # The change's own install scripts don't get to edit what is judged.
                await self._check_out(worktree, commit)
            yield worktree
        finally:
            remove_soon(*self._folders_of(name))

    @contextlib.asynccontextmanager
    async def bare_checkout(self, commit: str) -> AsyncIterator[Worktree]:
        """Just the files of `commit`, to read or for git to work on."""
        worktree = await self._add(name := uuid.uuid4().hex[:8], commit)
        try:
            await self._check_out(worktree, commit)
            yield worktree
        finally:
            remove_soon(*self._folders_of(name))

    @contextlib.asynccontextmanager
    async def scratch_checkout(self) -> AsyncIterator[Worktree]:
        """The base commit with its toolchains and no set-up, in an ordinary clone that is thrown away."""
        async with self.bare_checkout(self.base) as worktree:
            equipped = self._equipped(worktree, await self.load_runtime())
            async with self._as_clone(replace(equipped, spec=replace(equipped.spec, underlay=None))) as clone:
                yield clone

    async def discard(self, name: str) -> None:
        await remove_folder(*self._folders_of(name))

    def _folders_of(self, name: str) -> list[Path]:
        return [self.folder / name, self.folder / "repo.git/worktrees" / name]

    async def snapshot(self, worktree: Worktree) -> str:
        """Record the worktree's files as a git tree.

        A lock file that set-up made belongs to a change that edits a manifest, and to no other.
        """
        tree, made = await worktree.snapshot(), list(filter(is_manifest, self._setup_result().made))
        if made and any(map(is_manifest, await self.git.changed(self.base, tree))):
            unignored = await worktree.git.paths(
                "ls-files", "--others", "--exclude-per-directory=.gitignore", "--", *made
            )
            await worktree.git("update-index", "--add", "--", *unignored)
            return await worktree.git("write-tree")
        return tree

    async def load_runtime(self) -> Runtime:
        if not isinstance(self.runtime, Runtime):
            self.runtime = await self.runtime()
        return self.runtime

    async def set_up(self) -> dict[str, Problem]:
        """Run set-up unless it is cached. Gives the projects for which it failed, unless that is all."""
        if not (await self.load_runtime()).setups:
            return {}
        async with self.checkout(self.base):
            return self._setup_result().failed

    async def _fill(self, name: str, commit: str) -> None:
        runtime = await self.load_runtime()
        worktree = await self._add(name, commit)
        if not runtime.setups:
            (self.folder / "setup.json").unlink(missing_ok=True)
            await self._check_out(worktree, commit)
            return
        if self.sandbox.isolated:
            inputs = (runtime.model_dump(mode="json", exclude={"services"}), self.sandbox.toolchains.env)
            cache = SetupCache(self.caches / self.mirror.key, self.base, runtime.manifests, *inputs)
            result = await cache.fill(self.folder, self._set_up_for_cache)
            # Before the checkout, so that no link in the commit can lead a copy elsewhere.
            if await self.sandbox.can_overlay(self.folder):
                result.underlay = cache.entry
                # Git on the host sees only the worktree's own layer, and may have to commit these.
                for path in filter(is_manifest, result.made):
                    (worktree.tree / path).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(cache.entry / "tree" / path, worktree.tree / path, follow_symlinks=False)
            else:
                await copy_folder(cache.entry / "tree", worktree.tree)
                await copy_folder(cache.entry / "home", worktree.spec.home)
        else:
            # With no sandbox each tree has a path of its own, and set-up writes that into what it makes.
            result = await self._set_up(worktree)
        (self.folder / "setup.json").write_text(result.model_dump_json())
        self.leave_out(result.made)
        await self._check_out(worktree, commit)

    async def _set_up_for_cache(self) -> tuple[Worktree, SetupResult]:
        worktree = await self._add("setup", self.base)
        return worktree, await self._set_up(worktree)

    async def _set_up(self, worktree: Worktree) -> SetupResult:
        runtime = await self.load_runtime()
        await self._check_out(worktree, self.base)
        anywhere = Network(allowed=None, public_only=not runtime.trusted)
        spec = self._equipped(worktree, runtime).spec
        spec = replace(spec, network=anywhere, underlay=None, registry_logins=runtime.trusted)
        failed = {}
        for setup in runtime.setups:
            if problem := await self._run_setup(replace(worktree, spec=spec), setup):
                failed[setup.project] = problem
        if len(failed) == len(runtime.setups):
            first = next(iter(failed.values()))
            raise Stop(first.code, **first.facts)
        return SetupResult(hosts=sorted(anywhere.used), made=await worktree.untracked(), failed=failed)

    async def _setups_due(self, commit: str) -> list[Setup]:
        """List the set-ups of the projects whose manifests the commit changes."""
        manifests = [path for path in await self.git.changed(self.base, commit) if is_manifest(path)]
        return [
            setup
            for setup in (await self.load_runtime()).setups
            if setup.project not in self._setup_result().failed
            and any(Path(path).is_relative_to(setup.folder) for path in manifests)
        ]

    async def _run_setup(self, worktree: Worktree, setup: Setup) -> Problem | None:
        async with self._as_clone(worktree) as clone:
            # Services may be among what set-up installs.
            spec = replace(clone.spec, services=())
            for command in setup.commands:
                finished = await self.sandbox.run(command, spec, timeout=SETUP_SECONDS)
                if not finished.ok:
                    log = await asyncio.to_thread(save_log, self.caches, command, finished.output)
                    facts = {"command": command, "detail": cause_of(finished.output, 20), "log": log}
                    return Problem(code="setup_failed", facts=facts)
        return None

    @contextlib.asynccontextmanager
    async def _as_clone(self, worktree: Worktree) -> AsyncIterator[Worktree]:
        """The worktree with a `.git` folder of its own, in which install scripts can set hooks and config."""
        marker, draft = worktree.tree / ".git", worktree.folder / "clone.git"
        pointer, head = marker.read_bytes(), await worktree.git("rev-parse", "HEAD")
        await Git()("clone", "-q", "--bare", "--shared", "--template=", self.git.folder or "", draft)
        (draft / "HEAD").write_text(f"{head}\n")
        (draft / "hooks").mkdir()
        await Git(draft)("config", "core.bare", "false")
        shutil.copy2(self.folder / "repo.git/worktrees" / worktree.tree.name / "index", draft)
        marker.unlink()
        draft.rename(marker)
        try:
            yield replace(worktree, spec=replace(worktree.spec, writable_git=True))
        finally:
            # Moved first, since a command may have put a link or a file there.
            with contextlib.suppress(FileNotFoundError):
                marker.rename(draft)
            if draft.is_dir() and not draft.is_symlink():
                await remove_folder(draft)
            draft.unlink(missing_ok=True)
            marker.write_bytes(pointer)

    async def _add(self, name: str, commit: str) -> Worktree:
        await self.discard(name)
        worktree = self._worktree(name)
        worktree.spec.home.mkdir(parents=True)
        head = commit if HASH.fullmatch(commit) else await self.git("rev-parse", "--verify", commit)
        # As gitrepository-layout has it. `git worktree add` reads the records of all other worktrees,
        # and fails on one that is being written or removed just then.
        record = self.folder / "repo.git/worktrees" / name
        record.mkdir(parents=True, exist_ok=True)
        worktree.tree.mkdir()
        (record / "HEAD").write_text(f"{head}\n")
        (record / "commondir").write_text("../..\n")
        (record / "gitdir").write_bytes(os.fsencode(f"{worktree.tree}/.git\n"))
        (worktree.tree / ".git").write_bytes(os.fsencode(f"gitdir: {record}\n"))
        return worktree

    async def _check_out(self, worktree: Worktree, commit: str) -> None:
        await worktree.git("reset", "-q", "--hard", commit)
        await export_submodules(
            self.git,
            self.mirror,
            self.base,
            worktree.tree,
            worktree.submodule_records,
            self.login,
            self.logins,
        )

    def _worktree(self, name: str) -> Worktree:
        folder, repo = self.folder / name, self.folder / "repo.git"
        spec = SandboxSpec(
            tree=folder / name,  # git names its record of a worktree after the last part
            home=folder / "home",
            network=Network(self.allowed_hosts, blocked=self.blocked_hosts),
            underlay=self._setup_result().underlay,
            readable=[repo, self.mirror.folder / "objects"],
            env=self.repo.env,
            forward=list(self.repo.forward.values()),
        )
        return Worktree(folder, Git(repo / "worktrees" / name, spec.tree), self.sandbox, spec)

    def _equipped(self, worktree: Worktree, runtime: Runtime) -> Worktree:
        spec = replace(
            worktree.spec,
            env={**runtime.variables(self.sandbox.tree_of(worktree.spec)), **self.repo.env},
            toolset=runtime.toolset,
            services=runtime.services,
            host_names=runtime.host_names,
            path=runtime.path,
        )
        return replace(worktree, spec=spec)

    def _setup_result(self) -> SetupResult:
        record = self.folder / "setup.json"
        return SetupResult.model_validate_json(record.read_bytes()) if record.exists() else SetupResult()
