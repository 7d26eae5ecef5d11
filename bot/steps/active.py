"""A run while one of its steps is under way."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy.orm import Session

from bot.config import Repo
from bot.forges import Forge
from bot.octospec import Spec, read_global_rules, read_spec
from bot.octospec.gates import find_gates
from bot.octospec.manifest import read_manifest
from bot.problems import Stop
from bot.runs import progress
from bot.runs.plan import Plan
from bot.runs.report import repo_of
from bot.runs.tables import Instruction, Progress, Run, Task, Work
from bot.runs.tasks import instructions_of
from bot.verify.policy import Policy, policy_for
from bot.worker import Worker
from bot.workspace.mirror import Mirror
from bot.workspace.workspace import Workspace


class Superseded(Exception):
    """The run has gone on to a later leg, here or on another worker. This one may write nothing more."""


class ActiveRun:
    def __init__(self, worker: Worker, run_id: int, leg: int) -> None:
        self.worker, self.id, self.leg = worker, run_id, leg
        self.services, self.config, self.db = worker.services, worker.config, worker.db
        self._workspace: Workspace | None = None
        self.refresh()

    @property
    def task(self) -> Task:
        return self.row.task

    @property
    def repo(self) -> Repo:
        if not (repo := repo_of(self.task, self.config)):
            raise Stop("not_allowlisted", repo=self.task.repo)
        return repo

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
    def plan(self) -> Plan:
        assert self.task.plan, "planning sets it"
        return self.task.plan

    @property
    def head(self) -> str:
        return self.task.head or self.base

    @contextlib.contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction in which `row` and `task` are fresh and can be changed."""
        with self.db.write() as session:
            self._load(session)
            yield session

    def refresh(self) -> None:
        with self.db.read() as session:
            self._load(session)

    def _load(self, session: Session) -> None:
        row = session.get_one(Run, self.id)
        if row.leg != self.leg:
            raise Superseded
        self.row = row

    def note(self, kind: str, /, **facts: Any) -> None:
        with self.write() as session:
            progress.note(session, self.row, kind, **facts)

    def remark(self, code: str, /, **facts: Any) -> None:
        with self.write() as session:
            progress.remark(session, self.id, code, **facts)

    def work(self) -> Work:
        with self.db.read() as session:
            return session.get_one(Work, self.task.id)

    def instructions(self) -> Sequence[Instruction]:
        with self.db.read() as session:
            return instructions_of(session, self.row)

    def pending(self) -> list[Instruction]:
        return [each for each in self.instructions() if each.progress == Progress.PENDING]

    async def workspace(self) -> Workspace:
        """Rebuilt from the remote and the database where this disk lacks it."""
        if self._workspace and self._workspace.base == self.base:
            return self._workspace
        mirror, login, data = self.mirror, await self.forge.git_config(), self.services.data
        folder, sandbox = self.worker.run_folder(self.row), self.services.sandbox
        workspace = Workspace(folder, mirror, sandbox, data / "setups", self.repo, self.base, login)
        if not mirror.folder.exists():
            await mirror.fetch(login)
        await workspace.open()
        latest = self.task.candidate or self.task.head
        if latest and not await workspace.git.succeeds("cat-file", "-e", latest):
            with self.db.read() as session:
                commits = session.get_one(Work, self.task.id).commits
            await workspace.git("unpack-objects", "-q", stdin=commits or b"")
        self._workspace = workspace
        return workspace

    async def gates(self, *, guess: bool = False) -> list[str]:
        return await find_gates(
            self.repo, self.mirror.git, self.base, guess=guess or self.task.own_repo is not None
        )

    async def policy(self, *, guess: bool = False) -> Policy:
        return policy_for(self.repo, self.config.limits, await self.gates(guess=guess))

    async def spec(self) -> Spec | None:
        """The repo's octo-spec as it is on the base commit."""
        git, source = self.mirror.git, self.config.octospec.source
        if not (self.repo.octospec and (manifest := await read_manifest(git, self.base))):
            return None
        try:
            found = await read_global_rules(source, manifest.pin, self.mirror.mirrors) if source else []
        except Stop:
            found = None
        if found is None:
            raise Stop("no_global_rules", pin=manifest.pin)
        return await read_spec(git, self.base, found)

    def remark_on_blocked_hosts(self) -> None:
        if self._workspace and self._workspace.blocked_hosts:
            hosts = sorted(self._workspace.blocked_hosts)
            self.remark(
                "hosts_blocked",
                hosts=hosts,
                own=self.repo.allow_hosts,
                terminal=self.task.own_repo is not None,
            )
