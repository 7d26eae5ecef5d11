"""The checks of one repo."""

import contextlib
import os
import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from bot.app.doctor.report import DoctorCheck, run_check
from bot.change.authorship import check_rules, check_signing, choose_committer
from bot.change.preflight import check_push_rights, reach_repo, uses_lfs
from bot.config import Repo
from bot.domain.problems import Stop
from bot.environment.model import Environment
from bot.environment.provisioning import tools_of
from bot.environment.sources import Sources
from bot.environment.summary import summary
from bot.forges import ForgeError, PlainGit, PushRules
from bot.octospec.manifest import read_manifest
from bot.runtime.feature import features
from bot.runtime.probes import Caution
from bot.runtime.services import Services
from bot.workspace.bubblewrap import NotInstalledYet
from bot.workspace.mirror import Mirror
from bot.workspace.sandbox import empty_spec
from bot.workspace.scratch import scratch_folder
from bot.workspace.tools import Toolset

# Words that the shell itself knows, or that a command follows.
SHELL_SYNTAX = re.compile(r"[;&|()]+|if|then|else|do|!|time|env|exec")


async def examine_repo(
    services: Services, name: str, repo: Repo, language: str, *, guess: bool
) -> list[DoctorCheck]:
    with scratch_folder() as folder:
        checker = _RepoChecks(services, name, repo, language, folder, guess=guess)
        access = await run_check(language, f"{name}: access", checker.access())
        if access.status != "ok":
            return [access]
        checks = [
            access,
            await run_check(language, f"{name}: push rights", checker.push_rights()),
            *await checker.forge_checks(),
            await run_check(language, f"{name}: onboarding", checker.onboarding(), required=False),
            await run_check(language, f"{name}: environment", checker.environment()),
            await run_check(language, f"{name}: gates", checker.gates()),
        ]
        for feature in features():
            for probe in feature.repo_probes(services, repo, checker.mirror.git, checker.base):
                named = f"{name}: {probe.name}"
                checks.append(await run_check(language, named, probe.attempt, required=probe.required))
        if await uses_lfs(checker.mirror.git, checker.base):
            detail = Stop("lfs").problem.text(language)
            checks.append(DoctorCheck(status="warn", required="opt", name=f"{name}: Git LFS", detail=detail))
        return checks


@dataclass
class _RepoChecks:
    """Checks one repo through a shallow mirror that is thrown away."""

    services: Services
    name: str
    repo: Repo
    language: str
    folder: Path
    guess: bool
    base: str = ""
    base_branch: str = ""

    @property
    def mirror(self) -> Mirror:
        return Mirror(self.folder, self.services.forge(self.repo).url)

    async def access(self) -> str:
        self.base_branch, self.base = await reach_repo(
            self.services.forge(self.repo), self.mirror, self.repo, "--depth=1"
        )
        return f"{self.repo.url}, {self.base_branch}"

    async def push_rights(self) -> str:
        await check_push_rights(self.services.forge(self.repo), self.mirror, self.base)
        return ""

    async def forge_checks(self) -> list[DoctorCheck]:
        """Check the forge's grants and commit rules.

        A plain remote has no grants or rules to read, so only a signing key is tried there.
        """
        on_forge = not isinstance(self.services.forge(self.repo), PlainGit)
        checks = [await run_check(self.language, f"{self.name}: grants", self.grants())] if on_forge else []
        if on_forge or self.services.config.identity.signing_key:
            checks.append(await run_check(self.language, f"{self.name}: commit rules", self.commit_rules()))
        return checks

    async def grants(self) -> str:
        """Try each thing that the bot has to read."""
        forge = self.services.forge(self.repo)
        lacking = (await forge.ci(self.base)).unreadable
        await forge.open_pulls()
        try:
            await forge.issue(1)
        except ForgeError as error:
            # On GitLab that is also the answer for an issue that is confidential.
            if error.kind != "rights":
                raise
            if "confidential" not in error.message:
                lacking.append("Issues")
        if lacking:
            raise Caution("forge.grants_missing", grants=lacking)
        return "pull requests, issues, CI"

    async def commit_rules(self) -> str:
        forge, identity, git = self.services.forge(self.repo), self.services.config.identity, self.mirror.git
        branch = f"{self.repo.branch_prefix}feat/example"
        rules = await forge.rules(branch)
        committer = await choose_committer(identity, forge, rules or PushRules(), git, self.base)
        await check_signing(identity.signing_key, committer, git, self.base)
        author = f"{committer.name} <{committer.email}>"
        if rules is None:
            raise Caution("forge.rules_unknown", author=author)
        check_rules(rules, committer, branch, identity.signing_key)
        try:
            # The base's rules don't stop a push, but may stop the merge.
            at_merge = await forge.rules(self.base_branch) or PushRules()
            check_rules(at_merge.model_copy(update={"branches": []}), committer, branch, identity.signing_key)
        except Stop as stop:
            raise Caution(stop.problem.code, **stop.problem.facts) from None
        return author + ", signed off" * committer.sign_off + ", signed" * bool(identity.signing_key)

    async def onboarding(self) -> str:
        if not self.repo.octospec:
            return "octospec: false"
        if manifest := await read_manifest(self.mirror.git, self.base):
            return f"octo-spec {manifest.pin}"
        if self.guess:
            return "no octo-spec, and a terminal needs none"
        raise Stop("not_onboarded")

    @property
    def sources(self) -> Sources:
        return Sources.of(self.repo, self.mirror, self.base, self.services.sandbox, self.services.caches)

    @property
    def place(self) -> str:
        """What `--repo` takes."""
        return self.name if self.name in self.services.config.repos else self.repo.url

    async def environment(self) -> str:
        environment = await self.sources.environment()
        return summary(environment, self.sources.records.readiness(environment), self.place, self.language)

    async def gates(self) -> str:
        """Check the gates. They pass only if they have been seen to run."""
        environment = await self.sources.environment()
        readiness = self.sources.records.readiness(environment)
        if not environment.gated:
            if self.sources.is_configured:
                raise Stop("no_gates")
            raise Caution("environment.unknown_gates", repo=self.place)
        if readiness.problem and not readiness.is_ready:
            raise Stop(readiness.problem.code, **readiness.problem.facts)
        if any(project.name not in readiness.projects for project in environment.gated):
            gates = [gate for project in environment.gated for gate in next(iter(project.candidates), [])]
            await self._check_programs(environment, gates)
            raise Caution("environment.unprepared", gates=gates, repo=self.place)
        for project, state in readiness.projects.items():
            if state.problem:
                raise Caution(
                    "environment.partly_ready", project=project, why=state.problem.text(self.language)
                )
        gates = [gate for state in readiness.projects.values() for gate in state.gates]
        return f"{'; '.join(gates)} ({readiness.seconds:.0f} s on {readiness.commit[:7]})"

    async def _check_programs(self, environment: Environment, gates: list[str]) -> None:
        """Stop if the operator's commands need a program that nothing will install."""
        if not self.sources.is_configured:
            return
        try:
            await self.services.sandbox.check(install=False)
            toolset = await self.services.sandbox.tools.find(tools_of(environment, environment.projects))
        except NotInstalledYet:
            return
        setup = [command for project in environment.projects for command in project.setup]
        # Set-up may install whatever comes after it, and running it would be a change.
        if toolset and (missing := await self._missing(setup[:1] or gates, toolset)):
            raise Stop("gate_missing", programs=missing)

    async def _missing(self, commands: list[str], toolset: Toolset) -> list[str]:
        files = await self.mirror.git.files(self.base)
        missing = []
        for program in dict.fromkeys(program for command in commands for program in programs_of(command)):
            if "/" in program and not program.startswith("/"):
                found = any(f"/{path}".endswith("/" + os.path.normpath(program)) for path in files)
            else:
                lookup = f"command -v {shlex.quote(program)}"
                with empty_spec() as spec:
                    ran = await self.services.sandbox.run(lookup, replace(spec, toolset=toolset), timeout=30)
                found = ran.ok
            if not found:
                missing.append(program)
        return missing


def programs_of(command: str) -> list[str]:
    """List the programs that a shell command starts, as far as that can be seen without running it."""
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
