"""A run while one of its steps is under way."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from typing import Any

from cachetools import TTLCache
from sqlalchemy.orm import Session
from sqlalchemy.orm.attributes import set_committed_value

from bot.config import Repo
from bot.domain.plan import Plan
from bot.domain.problems import Stop
from bot.domain.request import Context
from bot.environment.model import Environment
from bot.environment.preparation import Prepared, prepare
from bot.environment.provisioning import provision
from bot.environment.records import Records
from bot.environment.sources import Sources
from bot.forges import Forge
from bot.octospec import Spec, read_global_rules, read_spec
from bot.octospec.manifest import read_manifest
from bot.runtime.worker import Worker
from bot.store import progress
from bot.store.packs import read_pack
from bot.store.report import repo_of
from bot.store.tables import Instruction, Progress, Run, Task, Work
from bot.store.tasks import instructions_of
from bot.verify.policy import Policy
from bot.workspace.mirror import Mirror
from bot.workspace.runtime import Runtime
from bot.workspace.workspace import Workspace

# The coder and the proof each run the suite a few times, and again after every repair.
SUITE_RUNS = 20

# A context is written once, and its pictures are too large to read in every step.
_contexts: TTLCache[object, Context] = TTLCache(64, 600)


class Superseded(Exception):
    """The run has gone on to a later leg, or has been recovered. This attempt may write nothing more."""


class ActiveRun:
    def __init__(self, worker: Worker, run_id: int, leg: int, fence: int = 0) -> None:
        self.worker, self.id, self.leg, self.fence = worker, run_id, leg, fence
        self.services, self.config, self.db = worker.services, worker.config, worker.db
        self._workspace: Workspace | None = None
        self._prepared: Prepared | None = None
        self.is_preparing = False
        self.set_aside = 0.0  # dollars of its allowance, for a call that runs beside another
        self._prepared_for = 0.0
        # Like `row`, these are as they were after the last `write` or `refresh`, or newer.
        self._work: Work | None = None
        self._instructions: Sequence[Instruction] | None = None
        self.refresh()

    @property
    def attempt(self) -> tuple[int, int, int]:
        return self.id, self.leg, self.fence

    @property
    def task(self) -> Task:
        return self.row.task

    @property
    def repo(self) -> Repo:
        if not (repo := repo_of(self.task, self.config)):
            raise Stop("not_allowlisted", repo=self.task.repo)
        base = self.task.options.base
        return repo.model_copy(update={"base": base}) if base else repo

    @property
    def chosen_model(self) -> str | None:
        """The model that was asked for, while the config still allows it."""
        return self.task.options.model if self.task.options.model in self.config.engine.models else None

    @property
    def forge(self) -> Forge:
        return self.services.forge(self.repo)

    @property
    def mirror(self) -> Mirror:
        return Mirror(self.services.data / "mirrors", self.forge.url)

    @property
    def base(self) -> str:
        base = self.row.base or self.task.base
        assert base, "preflight sets it"
        return base

    @property
    def trusted_base(self) -> str:
        """The commit whose gates, rules and guides count. Anyone may have written to another branch."""
        return self.task.options.trusted_commit or self.base

    @property
    def plan(self) -> Plan:
        assert self.task.plan, "planning sets it"
        return self.task.plan

    @property
    def head(self) -> str:
        return self.task.head or self.base

    @contextlib.contextmanager
    def write(self) -> Iterator[Session]:
        """Open a transaction in which `row` and `task` are fresh and can be changed."""
        try:
            with self.db.write() as session:
                self._load(session)
                yield session
        finally:
            self._work = self._instructions = None

    def refresh(self) -> None:
        self._work = self._instructions = None
        with self.db.read() as session:
            self._load(session)

    def _load(self, session: Session) -> None:
        row = session.get_one(Run, self.id)
        if (row.leg, row.fence) != (self.leg, self.fence):
            raise Superseded
        self.row = row

    def note(self, kind: str, /, **facts: Any) -> None:
        with self.write() as session:
            progress.note(session, self.row, kind, **facts)

    def remark(self, code: str, /, **facts: Any) -> None:
        with self.write() as session:
            progress.remark(session, self.id, code, **facts)

    def work(self) -> Work:
        if self._work is None:
            with self.db.read() as session:
                self._work = session.get_one(Work, self.task.id)
        return self._work

    def instructions(self) -> Sequence[Instruction]:
        if self._instructions is None:
            with self.db.read() as session:
                instructions = instructions_of(session, self.row)
                for each in instructions:
                    if known := _contexts.get((self.db, self.id, each.id)):
                        set_committed_value(each, "context", known)
                    elif each.context:
                        _contexts[self.db, self.id, each.id] = each.context
            self._instructions = instructions
        return self._instructions

    def pending(self) -> list[Instruction]:
        return [each for each in self.instructions() if each.progress == Progress.PENDING]

    async def workspace(self) -> Workspace:
        """Open the workspace. Where this disk lacks it, rebuild it from the remote and the database."""
        if self._workspace and self._workspace.base == self.base:
            return self._workspace
        mirror, login, caches = self.mirror, await self.forge.git_config(), self.services.caches
        folder, sandbox = self.worker.run_folder(self.row), self.services.sandbox
        workspace = Workspace(
            folder,
            mirror,
            sandbox,
            caches,
            self.repo,
            self.base,
            login,
            runtime=self._runtime,
            logins=self.services.logged_in,
        )
        if not mirror.folder.exists():
            await mirror.fetch(login)
        await workspace.open()
        latest = self.task.candidate or self.task.head
        if latest and not await workspace.git.has(latest):
            await workspace.git("unpack-objects", "-q", stdin=await read_pack(self.db, self.task.id))
        self._workspace = workspace
        return workspace

    async def sources(self) -> Sources:
        """Give the sources of the repo's environment: the base, as far as it is on the configured branch."""
        commit, mirror = self.trusted_base, self.mirror
        if self.row.base and not self.task.options.trusted_commit:
            tip = (await mirror.branches()).get(self.task.base_branch or "") or self.task.base or self.base
            commit = await (await self.workspace()).git("merge-base", tip, self.base)
        return Sources.of(self.repo, mirror, commit, self.services.sandbox, self.services.caches)

    async def _runtime(self) -> Runtime:
        environment, records = await self._environment()
        attempt = records.readiness(environment).attempt
        return (await provision(self.services.sandbox.tools, environment, attempt))[0]

    async def _environment(self) -> tuple[Environment, Records]:
        sources = await self.sources()
        environment = await sources.environment()
        if sources.commit != self.base:
            environment = environment.model_copy(update={"trusted": False, "build_files": self.base})
        elif not (self.row.base or self.task.options.base or self.task.options.pull):
            sources.records.keep_latest(self.repo, environment)
        return environment, sources.records

    async def prepared(self, *, again: bool = False) -> Prepared:
        """Give the repo once its gates are known to run. The first time, that takes a run of the suite."""
        if not self._prepared or self._prepared.workspace.base != self.base:
            with self.preparing():
                self._prepared = await prepare(
                    await self.workspace(),
                    *await self._environment(),
                    self.config.limits,
                    again=again,
                    on_work=lambda project: self.note("environment.trying", project=project.name),
                )
            self._allow_time(self._prepared.readiness.seconds)
        return self._prepared

    @contextlib.contextmanager
    def preparing(self) -> Iterator[None]:
        """Keep the time in this block from counting towards the run's limit."""
        started, self.is_preparing = time.monotonic(), True
        try:
            yield
        finally:
            self._prepared_for, self.is_preparing = self._prepared_for + time.monotonic() - started, False

    def _allow_time(self, suite_seconds: float) -> None:
        extra = self._prepared_for + SUITE_RUNS * suite_seconds
        with self.db.read() as session:
            allowed = progress.extra_seconds(session, self.id)
        if extra > 2 * allowed:
            self.note(progress.GATES_READY, seconds=round(suite_seconds, 1), extra_seconds=extra)

    async def policy(self, paths: Sequence[str] | None = None) -> Policy:
        """Give the policy that judges a change to `paths`: by default those changed, or else planned."""
        if paths is None:
            changed = (
                await (await self.workspace()).git.changed(self.base, self.head) if self.task.head else []
            )
            paths = changed or (self.task.plan.files if self.task.plan else None) or None
        policy = (await self.prepared()).policy(paths)
        if policy.not_run:
            self.remark("environment.not_run", subjects=policy.not_run)
        return policy

    async def gates(self) -> list[str]:
        return (await self.policy()).gates

    async def spec(self) -> Spec | None:
        """The repo's octo-spec as it is on the base commit."""
        git, source = self.mirror.git, self.config.octospec.source
        if not (self.repo.octospec and (manifest := await read_manifest(git, self.trusted_base))):
            return None
        try:
            mirrors, logins = self.mirror.mirrors, self.services.logged_in
            found = await read_global_rules(source, manifest.pin, mirrors, logins) if source else []
        except Stop:
            found = None
        if found is None:
            raise Stop("no_global_rules", pin=manifest.pin)
        return await read_spec(git, self.trusted_base, found)

    def remark_on_blocked_hosts(self) -> None:
        if self._workspace and self._workspace.blocked_hosts:
            hosts = sorted(self._workspace.blocked_hosts)
            self.remark(
                "hosts_blocked",
                hosts=hosts,
                own=self.repo.allow_hosts,
                terminal=self.task.own_repo is not None,
            )
