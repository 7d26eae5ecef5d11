"""Going through a repo's latest commits, and judging each as the bot would judge its own."""

import contextlib
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from bot.config import Config, Repo
from bot.config.logs import masked
from bot.domain.backtest import NO_ENVIRONMENT, Record, Replay
from bot.domain.outcome import Outcome
from bot.domain.problems import Stop
from bot.domain.verdict import Verification
from bot.forges import ForgeError, linked
from bot.runtime.services import Services, Startup, hosting
from bot.store.budget import CENT
from bot.verify.classes import class_of
from bot.verify.paths import is_code, is_test
from bot.verify.verifier import verify
from bot.workspace.git import Git
from handlers.backtest.attempt import attempt
from handlers.cli.verify import open_local

SEARCHED = 20  # commits looked at, for each that is wanted
TRAILER = re.compile(r"^[\w-]+-by: .*$", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class Commit:
    id: str
    message: str
    paths: list[str]

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


async def latest_commits(folder: Path, tip: str, count: int, *, with_tests: bool, grep: str) -> list[Commit]:
    """List the latest commits of a branch that change code. A merge stands for all that it brings."""

    async def git(*args: str) -> str:
        return await Git().online({})("-C", folder, *args)

    found = []
    wanted = ("--first-parent", "--min-parents=1", "-i", "-F", f"--grep={grep}", f"-{count * SEARCHED}")
    for commit in (await git("rev-list", *wanted, tip)).split():
        paths = (await git("diff", "--name-only", "-z", f"{commit}^", commit)).strip("\0").split("\0")
        has_code = any(is_code(path) and not is_test(path) for path in paths)
        if has_code and (not with_tests or any(map(is_test, paths))):
            found.append(Commit(commit, masked(await git("show", "-s", "--format=%B", commit)), paths))
        if len(found) == count:
            break
    return found


@dataclass
class Backtest:
    startup: Startup
    services: Services
    name: str
    repo: Repo
    folder: Path  # that holds the history
    variants: dict[str, Config]  # of the engine, by name. Empty: only the verifier is measured
    budget: float  # what is left of it
    show: Callable[[str], None]

    async def run(self, commits: list[Commit], record: Record, path: Path) -> None:
        """Replay what the record lacks, and store it after each step."""
        for number, commit in enumerate(commits, 1):
            known = record.replays.get(commit.id)
            if not known or known.verdict == NO_ENVIRONMENT or self._wanted(known):
                self.show(f"[{number}/{len(commits)}] {commit.id[:9]} {commit.subject[:70]}")
                await self._replay(commit, record, path)

    def _wanted(self, replay: Replay) -> list[str]:
        """List the variants that have yet to try. Only a proven commit has tests that can judge them."""
        if replay.verdict != "proven" or self.budget < CENT:
            return []
        return [
            name
            for name in self.variants
            if name not in replay.attempts or replay.attempts[name].is_cut_short
        ]

    async def _replay(self, commit: Commit, record: Record, path: Path) -> None:
        started, config = time.monotonic(), self.startup.config
        place = (self.folder, f"{commit.id}^", commit.id, dict(self.repo), config, self.startup.config_path)
        async with contextlib.AsyncExitStack() as stack:
            try:
                workspace, head, policy = await stack.enter_async_context(open_local(*place))
                policy = policy.model_copy(update={"change_class": class_of(commit.subject, commit.paths)})
                checked: Verification | Stop = await verify(workspace, head, policy)
            except Stop as stop:
                checked = stop
            known, replay = record.replays.get(commit.id), _as_replay(commit, checked, started)
            replay = record.replays[commit.id] = known if known and known.attempts else replay
            record.save(path)
            for name in self._wanted(replay):
                if isinstance(checked, Stop) or self.budget < CENT:
                    return
                is_short = self.budget < self.variants[name].budget.per_request
                startup, request = self._within_budget(self.variants[name]), await self._request(commit)
                made = await attempt(startup, self.name, workspace, policy, checked, request)
                # A try of unknown cost may have spent all that it was allowed.
                self.budget -= startup.config.budget.per_request if made.usd is None else made.usd
                made.is_cut_short = made.outcome == Outcome.BLOCKED or (
                    is_short and made.outcome == Outcome.BUDGET
                )
                replay.attempts[name] = made
                record.save(path)

    def _within_budget(self, config: Config) -> Startup:
        budget = config.budget.model_copy(update={"per_request": min(config.budget.per_request, self.budget)})
        return replace(self.startup, config=config.model_copy(update={"budget": budget}))

    async def _request(self, commit: Commit) -> str:
        """Word the request: the issue that the commit names, or else its message."""
        for kind, number in linked(commit.message, self.repo.url, hosting(self.repo, self.startup.config)[0]):
            with contextlib.suppress(ForgeError, Stop):
                forge = self.services.forge(self.repo)
                # A pull request's text describes the fix, and so gives it away.
                is_pull = kind == "pull" or (kind == "either" and await forge.pull_request(number))
                if not is_pull and (issue := await forge.issue(number)):
                    return str(masked(f"{issue.title}\n\n{issue.body}"))
        return TRAILER.sub("", commit.message).strip() or "Make the change that is missing."


def _as_replay(commit: Commit, checked: Verification | Stop, started: float) -> Replay:
    known = {"commit": commit.id, "subject": commit.subject, "seconds": round(time.monotonic() - started, 1)}
    if isinstance(checked, Stop):
        return Replay.model_validate(known | {"verdict": NO_ENVIRONMENT, "findings": [str(checked)]})
    findings = [each.text() for each in (*checked.reasons, *checked.flags)]
    judged = {"verdict": checked.verdict, "findings": findings, "is_flagged": bool(checked.flags)}
    return Replay.model_validate(known | judged)
