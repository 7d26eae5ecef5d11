"""A run while one of its steps is under way."""

import contextlib
from collections.abc import Iterator
from typing import Any

from sqlalchemy.orm import Session

from bot.config import Repo
from bot.forges import Forge
from bot.octospec.gates import find_gates
from bot.problems import Stop
from bot.runs import progress
from bot.runs.report import repo_of
from bot.runs.tables import Run, Task, Work
from bot.worker import Worker
from bot.workspace.mirror import Mirror
from bot.workspace.workspace import Workspace


class ActiveRun:
    def __init__(self, worker: Worker, run_id: int) -> None:
        self.worker, self.id = worker, run_id
        self.services, self.config, self.db = worker.services, worker.config, worker.db
        self._workspace: Workspace | None = None
        with self.db.read() as session:
            self.row = session.get_one(Run, run_id)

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
        assert self.task.base, "preflight sets it"
        return self.task.base

    @property
    def head(self) -> str:
        return self.task.head or self.base

    @contextlib.contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction in which `row` and `task` are fresh and can be changed."""
        with self.db.write() as session:
            self.row = session.get_one(Run, self.id)
            yield session

    def note(self, kind: str, /, **facts: Any) -> None:
        with self.write() as session:
            progress.note(session, self.row, kind, **facts)

    def remark(self, code: str, /, **facts: Any) -> None:
        with self.write() as session:
            progress.remark(session, self.id, code, **facts)

    async def workspace(self) -> Workspace:
        """Rebuilt from the remote and the database where this disk lacks it."""
        if self._workspace and self._workspace.base == self.base:
            return self._workspace
        mirror, login, data = self.mirror, await self.forge.git_config(), self.services.data
        folder, sandbox = self.worker.run_folder(self.id), self.services.sandbox
        workspace = Workspace(folder, mirror, sandbox, data / "setups", self.repo, self.base, login)
        if not mirror.folder.exists():
            await mirror.fetch(login)
        await workspace.open()
        if self.task.head and not await workspace.git.succeeds("cat-file", "-e", self.task.head):
            with self.db.read() as session:
                commits = session.get_one(Work, self.task.id).commits
            await workspace.git("unpack-objects", "-q", stdin=commits or b"")
        self._workspace = workspace
        return workspace

    async def gates(self) -> list[str]:
        return await find_gates(self.repo, self.mirror.git, self.base, guess=self.task.own_repo is not None)

    def remark_on_blocked_hosts(self) -> None:
        if self._workspace and self._workspace.blocked_hosts:
            hosts = sorted(self._workspace.blocked_hosts)
            self.remark("hosts_blocked", hosts=hosts, allowed=self._workspace.allowed_hosts)
