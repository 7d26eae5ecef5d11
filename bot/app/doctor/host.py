"""The checks of this machine and its logins."""

import contextlib
import os
import re
import shlex
import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from bot.agents.model_names import api_name
from bot.agents.process import Call
from bot.app.doctor.octo import examine_octo
from bot.app.doctor.report import DoctorCheck, run_check
from bot.domain.chat import Identity
from bot.domain.problems import Stop
from bot.octo import OctoError
from bot.runtime.agent import remote_agents
from bot.runtime.calls import raise_problem
from bot.runtime.dispatcher_call import SMALL_MODEL
from bot.runtime.feature import features
from bot.runtime.probes import Caution
from bot.runtime.services import Services
from bot.store import budget
from bot.store.database import FILE_NAME, REVISION
from bot.verify.pages.screenshots import find_browser
from bot.workspace.bubblewrap import NotInstalledYet
from bot.workspace.git import Git, GitError
from bot.workspace.sandbox import empty_spec

MIN_GIT = (2, 32)
MIN_FREE_BYTES = 2**30
# The bot can do without these roles, which no remote agent plays.
ALWAYS_LOCAL = ("setup", "probe", "dispatcher")
PROBE = "ready"


@dataclass
class HostChecks:
    services: Services
    language: str
    terminal_only: bool
    call_engine: bool
    me: Identity | None = None

    async def examine(self) -> list[DoctorCheck]:
        wants_octo = bool(self.services.config.octo or self.services.secrets.octo_bot_token)
        octo = await run_check(
            self.language, "octo", self._octo(), required=wants_octo and not self.terminal_only
        )
        sandbox = await run_check(self.language, "sandbox", self._sandbox())
        can_run = sandbox.status == "ok" or not self.services.sandbox.isolated
        remote = remote_agents(self.services.config)
        local = any(role not in remote for role, _ in self.services.config.agents if role not in ALWAYS_LOCAL)
        checks = [octo]
        if self.services.octo and self.me:
            checks += await examine_octo(self.services.octo, self.services.config, self.me, self.language)
        return [
            *checks,
            await run_check(self.language, "engine", self._engine(can_run=can_run), required=local),
            await self._login_check(can_run=can_run and local, required=local),
            await run_check(self.language, "dispatcher", self._dispatcher()),
            sandbox,
            await run_check(self.language, "browser", self._browser()),
            await run_check(self.language, "git", self._git()),
            await run_check(self.language, "database", self._database()),
            await run_check(self.language, "disk", self._disk()),
            await run_check(self.language, "budget", self._budget()),
            *[
                await run_check(self.language, probe.name, probe.attempt, required=probe.required)
                for feature in features()
                for probe in feature.host_probes(self.services, self._query)
            ],
        ]

    async def _octo(self) -> str:
        if not self.services.octo:
            raise Stop("octo_unset")
        try:
            me = self.me = await self.services.octo.register()
        except OctoError as error:
            raise error.as_stop() from None
        return f"{me.name} ({me.uid}), owner {me.owner}"

    async def _sandbox(self) -> str:
        if not self.services.sandbox.isolated:
            raise Caution("sandbox_off")
        try:
            await self.services.sandbox.check(install=False)
        except NotInstalledYet as pending:
            raise Caution(pending.problem.code) from None
        return "bubblewrap"

    async def _engine(self, *, can_run: bool) -> str:
        program = self.services.engine.program()
        if not can_run:
            return str(program)
        with empty_spec(readable=[program]) as spec:
            version = await self.services.sandbox.run(
                f"{shlex.quote(str(program))} --version", spec, timeout=30
            )
        if not version.ok:
            raise Stop("engine_crashed", detail=version.output)
        return version.output.strip()

    async def _login_check(self, *, can_run: bool, required: bool) -> DoctorCheck:
        check = await run_check(
            self.language, "engine login", self._login(can_run=can_run), required=required
        )
        # In the name, since members see no details.
        unchecked = required and check.status == "warn"
        return check.model_copy(update={"name": "engine login (not checked)"}) if unchecked else check

    async def _login(self, *, can_run: bool) -> str:
        engine = self.services.engine
        engine.login.forget()
        await engine.login.check(self.services.http)
        if can_run and self.call_engine:
            call = Call(
                f"Reply with exactly this word and nothing else: {PROBE}", str(uuid.uuid4()), 0.5, turns=1
            )
            with empty_spec() as spec:
                reply = await engine.call(call, spec)
            raise_problem(reply)
            if reply.text.strip() != PROBE:
                raise Stop("engine_odd")
        elif engine.login.accepted is not True:
            # Counting tokens proves little: relays often answer it for any key, or lack it.
            raise Caution("model.login_unchecked") if engine.login.accepted is None else Stop("login_refused")
        return engine.login.base_url.rpartition("@")[2]

    async def _dispatcher(self) -> str:
        config, login = self.services.config, self.services.engine.login
        if not login.headers:
            raise Caution("talk.no_dispatcher")
        return api_name(config.agents.dispatcher.model or SMALL_MODEL, config, login.models)

    async def _browser(self) -> str:
        try:
            return find_browser()
        except Stop as stop:
            raise Caution(stop.problem.code) from None

    async def _git(self) -> str:
        with contextlib.suppress(OSError, GitError):
            version = await Git()("version")
            if tuple(map(int, re.findall(r"\d+", version)[:2])) >= MIN_GIT:
                return version
        raise Stop("git_old")

    async def _database(self) -> str:
        path = self.services.data / FILE_NAME
        if not os.access(_existing_ancestor(path), os.W_OK):
            raise Stop("database_broken", path=str(path), detail="not writable")
        name = self._url().render_as_string() if self.services.config.database_url else str(path)
        if self._query("alembic_version", "SELECT version_num FROM alembic_version") > int(REVISION):
            raise Stop("database_newer", path=name)
        return name

    async def _disk(self) -> str:
        free = shutil.disk_usage(_existing_ancestor(self.services.data)).free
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
        """Read one number. This avoids `Database`, which would create and migrate it."""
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


def _existing_ancestor(path: Path) -> Path:
    return next(each for each in (path, *path.parents) if each.exists())
