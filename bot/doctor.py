"""The doctor predicts whether a request would succeed. It changes nothing."""

import asyncio
import contextlib
import os
import re
import shlex
import shutil
import tempfile
import uuid
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import sqlalchemy as sa
from pydantic import BaseModel, computed_field

from bot.config import Repo
from bot.engine.process import Call
from bot.forges import ForgeError
from bot.logs import redact
from bot.octo import OctoError
from bot.octospec.gates import find_gates
from bot.octospec.manifest import read_manifest
from bot.problems import Stop
from bot.runs import budget
from bot.runs.database import FILE_NAME, REVISION
from bot.services import Services
from bot.steps.calls import raise_problem
from bot.steps.multica.readiness import REACHED, check_index, check_key
from bot.steps.preflight import check_push_rights, reach_repo, uses_lfs
from bot.workspace.git import Git, GitError
from bot.workspace.mirror import Mirror
from bot.workspace.sandbox import empty_cell
from bot.workspace.setup import usual_setup

MIN_GIT = (2, 32)
MIN_FREE_BYTES = 2**30
PROBE = "ready"
# Words that the shell itself knows, or that a command follows.
SHELL_SYNTAX = re.compile(r"[;&|()]+|if|then|else|do|!|time|env|exec")


class Check(BaseModel):
    status: Literal["ok", "warn", "fail"]
    required: Literal["req", "opt"] = "req"
    name: str
    detail: str = ""


class Report(BaseModel):
    checks: list[Check]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ready(self) -> bool:
        return not any(check.status == "fail" and check.required == "req" for check in self.checks)

    def without_details(self) -> "Report":
        return Report(checks=[check.model_copy(update={"detail": ""}) for check in self.checks])


class Caution(Stop):
    """Worth knowing, but work can go on."""


@dataclass
class Doctor:
    services: Services
    language: str = "en"
    # A terminal needs no chat, and guesses the gates of a repo that names none.
    terminal_only: bool = False
    # The engine's test call costs a little, so it is for operators.
    call_engine: bool = True
    _repo_turns: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(4))

    async def examine(self, repos: Mapping[str, Repo]) -> list[Check]:
        host, *per_repo = await asyncio.gather(self._host(), *(self._repo(*each) for each in repos.items()))
        return [check for checks in (host, *per_repo) for check in checks]

    async def _check(self, name: str, probe: Awaitable[str], *, required: bool = True) -> Check:
        try:
            return Check(status="ok", required="req" if required else "opt", name=name, detail=await probe)
        except ForgeError as error:
            stop = Stop("forge_failed", detail=str(error))
        except Stop as error:
            stop = error
        detail = redact(stop.problem.text(self.language))
        if required and not isinstance(stop, Caution):
            return Check(status="fail", name=name, detail=detail)
        return Check(status="warn", required="opt", name=name, detail=detail)

    async def _host(self) -> list[Check]:
        octo = await self._check("octo", self._octo(), required=not self.terminal_only)
        sandbox = await self._check("sandbox", self._sandbox())
        can_run, local = (
            sandbox.status != "fail",
            not all(each.multica for _, each in self.services.config.agents),
        )
        return [
            octo,
            await self._check("engine", self._engine(can_run=can_run), required=local),
            await self._check("engine login", self._login(can_run=can_run and local), required=local),
            sandbox,
            await self._check("git", self._git()),
            await self._check("database", self._database()),
            await self._check("disk", self._disk()),
            await self._check("budget", self._budget()),
            *await self._multica(),
        ]

    async def _multica(self) -> list[Check]:
        config, secrets = self.services.config, self.services.secrets
        roles, own = list(config.agents.in_multica), list(secrets.own_multica_keys)
        if not config.multica:
            return []
        # One person's bad key stops nobody else.
        uids = ["", *own] if secrets.multica_token or not own else own
        checks = [
            await self._check(
                "multica personal key" if uid else "multica key",
                check_key(self.services, uid, roles),
                required=bool(roles) and (not uid or len(uids) == 1),
            )
            for uid in uids
        ]
        return [*checks, await self._check("multica notify target", self._reached())] if roles else checks

    async def _reached(self) -> str:
        """From the record of earlier test messages: the doctor sends none."""
        if not self.services.octo:
            raise Stop("multica.no_target")
        if not (count := self._query("SELECT count(*) FROM marks WHERE name LIKE ?", f"{REACHED}%")):
            raise Caution("multica.target_untested")
        return f"{count:.0f} reached"

    async def _octo(self) -> str:
        if not self.services.octo:
            raise Stop("octo_unset")
        try:
            me = await self.services.octo.register()
        except OctoError as error:
            raise (
                Stop("octo_refused") if error.unauthorised else Stop("octo_unreachable", detail=str(error))
            ) from None
        return f"{me.name} ({me.uid}), owner {me.owner}"

    async def _sandbox(self) -> str:
        if not self.services.sandbox.isolated:
            raise Caution("sandbox_off")
        await self.services.sandbox.check()
        return "bubblewrap"

    async def _engine(self, *, can_run: bool) -> str:
        program = self.services.engine.program()
        if not can_run:
            return str(program)
        with empty_cell(readable=[program]) as cell:
            version = await self.services.sandbox.run(
                f"{shlex.quote(str(program))} --version", cell, timeout=30
            )
        if not version.ok:
            raise Stop("engine_crashed", detail=version.output)
        return version.output.strip()

    async def _login(self, *, can_run: bool) -> str:
        engine = self.services.engine
        engine.login.forget()
        await engine.login.check(self.services.http)
        if can_run and self.call_engine:
            call = Call(
                f"Reply with exactly this word and nothing else: {PROBE}", str(uuid.uuid4()), 0.5, turns=1
            )
            with empty_cell() as cell:
                reply = await engine.call(call, cell)
            raise_problem(reply)
            if reply.text.strip() != PROBE:
                raise Stop("engine_odd")
        return engine.login.base_url.rpartition("@")[2]

    async def _git(self) -> str:
        with contextlib.suppress(OSError, GitError):
            version = await Git()("version")
            if tuple(map(int, re.findall(r"\d+", version)[:2])) >= MIN_GIT:
                return version
        raise Stop("git_old")

    async def _database(self) -> str:
        path = self.services.data / FILE_NAME
        if not os.access(_nearest(path), os.W_OK):
            raise Stop("database_broken", path=str(path), detail="not writable")
        name = self._url().render_as_string() if self.services.config.database_url else str(path)
        if self._query("alembic_version", "SELECT version_num FROM alembic_version") > int(REVISION):
            raise Stop("database_newer", path=name)
        return name

    async def _disk(self) -> str:
        free = shutil.disk_usage(_nearest(self.services.data)).free
        if free < MIN_FREE_BYTES:
            raise Stop("disk_low", free=f"{free / 2**20:.0f} MB")
        return f"{free / 2**30:.0f} GB"

    async def _budget(self) -> str:
        daily = self.services.config.budget.daily
        left = daily - self._query("calls", "SELECT sum(usd) FROM calls WHERE day = :day", day=budget.today())
        if left < min(budget.CENT, daily):
            raise Stop("daily_budget_gone", limit=daily)
        return f"${left:.2f} left today"

    def _url(self) -> sa.URL:
        return sa.make_url(self.services.config.database_url or f"sqlite:///{self.services.data / FILE_NAME}")

    def _query(self, table: str, sql: str, **values: str) -> float:
        """Not through `Database`, which would create and migrate it."""
        if not (self.services.config.database_url or (self.services.data / FILE_NAME).exists()):
            return 0
        try:
            with sa.create_engine(self._url(), poolclass=sa.NullPool).connect() as connection:
                known = sa.inspect(connection).has_table(table)
                return float(connection.scalar(sa.text(sql), values) or 0) if known else 0
        except sa.exc.DBAPIError as error:
            raise Stop(
                "database_broken", path=self._url().render_as_string(), detail=str(error.orig)
            ) from None

    async def _repo(self, name: str, repo: Repo) -> list[Check]:
        async with self._repo_turns:
            with tempfile.TemporaryDirectory(prefix="octo-code-") as folder:
                visit = _Visit(self.services, repo, Path(folder), guess=self.terminal_only)
                access = await self._check(f"{name}: access", visit.access())
                if access.status != "ok":
                    return [access]
                checks = [
                    access,
                    await self._check(f"{name}: push rights", visit.push_rights()),
                    await self._check(f"{name}: onboarding", visit.onboarding(), required=False),
                    await self._check(f"{name}: gates", visit.gates()),
                ]
                if self.services.config.agents.in_multica:
                    index = check_index(repo, visit.mirror.git, visit.base)
                    checks.append(await self._check(f"{name}: rule index for multica", index))
                if await uses_lfs(visit.mirror.git, visit.base):
                    detail = Stop("lfs").problem.text(self.language)
                    checks.append(
                        Check(status="warn", required="opt", name=f"{name}: Git LFS", detail=detail)
                    )
                return checks


@dataclass
class _Visit:
    """A look at one repo, through a shallow mirror that is thrown away."""

    services: Services
    repo: Repo
    folder: Path
    guess: bool
    base: str = ""

    @property
    def mirror(self) -> Mirror:
        return Mirror(self.folder, self.services.forge(self.repo).url)

    async def access(self) -> str:
        branch, self.base = await reach_repo(
            self.services.forge(self.repo), self.mirror, self.repo, "--depth=1"
        )
        return f"{self.repo.url}, {branch}"

    async def push_rights(self) -> str:
        await check_push_rights(self.services.forge(self.repo), self.mirror, self.base)
        return ""

    async def onboarding(self) -> str:
        if not self.repo.octospec:
            return "octospec: false"
        if manifest := await read_manifest(self.mirror.git, self.base):
            return f"octo-spec {manifest.pin}"
        if self.guess:
            return "no octo-spec, and a terminal needs none"
        raise Stop("not_onboarded")

    async def gates(self) -> str:
        gates = await find_gates(self.repo, self.mirror.git, self.base, guess=self.guess)
        files = await self.mirror.git.files(self.base)
        setup = usual_setup(files) if self.repo.setup is None else self.repo.setup
        await self.services.sandbox.check()
        if missing := await self._missing(setup[:1], files):
            raise Stop("gate_missing", programs=missing)
        if missing := await self._missing([*setup, *gates], files):
            # Set-up may install them, and running it would be a change.
            raise (Caution if self.repo.setup else Stop)("gate_missing", programs=missing)
        return "; ".join(gates)

    async def _missing(self, commands: list[str], files: list[str]) -> list[str]:
        missing = []
        for program in dict.fromkeys(program for command in commands for program in programs_of(command)):
            if "/" in program and not program.startswith("/"):
                found = any(f"/{path}".endswith("/" + os.path.normpath(program)) for path in files)
            else:
                with empty_cell() as cell:
                    found = (
                        await self.services.sandbox.run(
                            f"command -v {shlex.quote(program)}", cell, timeout=30
                        )
                    ).ok
            missing += [] if found else [program]
        return missing


def programs_of(command: str) -> list[str]:
    """The programs that a shell command starts, as far as that can be seen without running it."""
    words = shlex.shlex(command, posix=True, punctuation_chars=True)
    words.whitespace_split = True
    programs, at_start = [], True
    with contextlib.suppress(ValueError):
        for word in words:
            if SHELL_SYNTAX.fullmatch(word):
                at_start = True
            elif at_start and not re.match(r"\w+=", word):
                programs += [] if re.search(r"[$~`]|^-", word) else [word]
                at_start = False
    return programs


def _nearest(path: Path) -> Path:
    return next(each for each in (path, *path.parents) if each.exists())
