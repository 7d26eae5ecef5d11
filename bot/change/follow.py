"""Following open pull requests. What happens on the forge becomes a run; nothing waits in a workflow."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import structlog
from sqlalchemy import select
from sqlalchemy.orm import Session

import prompts
from bot.change.auto_merge import merge_what_is_green, withdraw_merge
from bot.change.comments import may_ask_for_work, requests_among
from bot.change.mentions import read_mentions, without_mentions
from bot.change.preflight import reach_repo
from bot.change.pulls import is_same
from bot.config import Repo
from bot.config.logs import masked
from bot.domain.kinds import Cause, TaskKind, WaitKind
from bot.domain.problems import Problem, Stop
from bot.domain.request import Request, Said
from bot.forges import CiFailure, Comment, ForgeError, PullRequest
from bot.forges.requests import thread_of
from bot.octospec.manifest import read_manifest
from bot.runtime.worker import Worker
from bot.store.alerts import alert
from bot.store.report import announce, facts_of
from bot.store.tables import Pull, Run, Task, Wait
from bot.store.tasks import instruct, open_run, open_runs, runs_of
from bot.store.waits import answer_wait, open_wait
from bot.workspace.mirror import Mirror

log = structlog.get_logger()

MAX_ROUNDS = 3
MAX_EARLIER = 4000  # characters of each comment that is given as context
# A PR leaves its merge queue a moment before it shows as merged.
QUEUE_LAG_SECONDS = 60


@dataclass
class News:
    """What one look at a pull request found."""

    pull: PullRequest | None  # None: the configured repo doesn't have it
    comments: list[Comment] | None = None  # None: they have not changed
    ci: str | None = None
    asks: list[Comment] = field(default_factory=list)  # the new comments that ask for something
    failures: list[CiFailure] = field(default_factory=list)
    foreign: list[CiFailure] = field(default_factory=list)  # failures that the change didn't cause
    dropped: bool = False  # it has left the merge queue without being merged


class Follower:
    def __init__(self, worker: Worker) -> None:
        self.worker, self.db, self.config = worker, worker.db, worker.config
        self._nudged = asyncio.Event()
        self._model_is_away = False
        self._out_of_queue_since: dict[int, float] = {}  # by the run that queued the pull request

    def nudge(self) -> None:
        self._nudged.set()

    async def run(self) -> None:
        while True:
            self._nudged.clear()
            await self.look()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self.config.limits.poll_seconds):
                    await self._nudged.wait()
                # A review arrives as a burst of webhooks, and should be one round.
                await asyncio.sleep(min(2, self.config.limits.poll_seconds))

    async def look(self) -> None:
        self._model_is_away = False
        await read_mentions(self.worker)
        pulls, waiting = defaultdict[str, list[Pull]](list), defaultdict[str, list[int]](list)
        # A closed one may be opened again, for as long as it is its task's latest.
        reopenable = (Pull.state == "closed") & Pull.url.in_(
            select(Task.pr_url).where(Task.id == Pull.task_id)
        )
        followed = (Pull.state == "open") | reopenable
        with self.db.read() as session:
            for pull in session.scalars(select(Pull).where(followed).order_by(Pull.id)):
                if not pull.task.own_repo:
                    pulls[pull.task.repo].append(pull)
            for wait in session.scalars(
                select(Wait).where(Wait.expires_at.is_not(None), Wait.kind == WaitKind.ONBOARDING)
            ):
                waiting[wait.subject].append(wait.run_id)
        for name, repo in self.config.repos.items():
            try:
                if name in pulls:
                    await self._follow_repo(repo, pulls[name])
                if name in waiting:
                    await self._resume_if_onboarded(repo, waiting[name])
            except (ForgeError, Stop) as error:
                log.warning("forge failed", repo=name, problem=str(error))
                if isinstance(error, ForgeError):
                    with self.db.write() as session:
                        problem = Problem(
                            code="forge_failed", facts={"detail": str(error), "kind": error.kind}
                        )
                        alert(session, self.worker.rights.operators, problem)
        # A comment that is not read yet may ask for a change.
        if not self._model_is_away:
            await merge_what_is_green(self.worker)

    async def _resume_if_onboarded(self, repo: Repo, runs: Sequence[int]) -> None:
        forge = self.worker.services.forge(repo)
        mirror = Mirror(self.worker.services.data / "mirrors", forge.url)
        if not repo.octospec or await read_manifest(mirror.git, (await reach_repo(forge, mirror, repo))[1]):
            with self.db.write() as session:
                for run_id in runs:
                    if wait := open_wait(session, run_id):
                        answer_wait(session, session.get_one(Run, run_id), wait, "merged", "")

    async def _follow_repo(self, repo: Repo, pulls: Sequence[Pull]) -> None:
        forge = self.worker.services.forge(repo)
        still_open = {each.number: each for each in await forge.open_pulls()}
        for pull in (each for each in pulls if each.state == "open" or each.number in still_open):
            now = still_open.get(pull.number) or await forge.pull_request(pull.number)
            news = News(now if now and is_same(pull, now) else None)
            if news.pull and news.pull.state == "open":
                if news.pull.updated != pull.updated:
                    await self._read_comments(repo, pull, news)
                # The bot knows already that a draft of its own fails.
                if news.pull.head == pull.verified and news.pull.head not in pull.seen:
                    await self._read_ci(repo, pull, news)
                news.dropped = await self._is_dropped(repo, pull)
            with self.db.write() as session:
                fresh = session.get_one(Pull, pull.id)
                # What the forge said may be older than a push that we made meanwhile.
                is_current = (fresh.state, fresh.checked) == (pull.state, pull.checked)
                news.dropped &= fresh.queued_by == pull.queued_by
                declined = self._act(session, fresh, news) if is_current else []
            if declined:
                text = prompts.render("pull_request/declined.md", pull=pull, most=MAX_ROUNDS)
                await forge.comment(pull.number, text, key=f"{pull.task.name}-declined-{declined[-1].id}")

    async def _read_comments(self, repo: Repo, pull: Pull, news: News) -> None:
        """Add the comments and the requests among them, unless that has to wait for a run or the model."""
        assert news.pull
        with self.db.read() as session:
            if open_runs(session, pull.task_id):
                return
        comments = await self.worker.services.forge(repo).feedback(pull.number)
        names = [news.pull.author, self.config.identity.name, self.worker.me.name if self.worker.me else ""]
        new = [each for each in comments if each.id not in pull.seen and may_ask_for_work(each, names)]
        new = await without_mentions(self.worker, pull, new)
        # One wait for the model is enough for a look, which other pull requests are waiting for.
        asks = (
            None
            if new and self._model_is_away
            else await requests_among(self.worker, pull.task, new, comments)
        )
        self._model_is_away |= asks is None
        if asks is not None:
            news.comments, news.asks = comments, asks

    async def _read_ci(self, repo: Repo, pull: Pull, news: News) -> None:
        """Add the failures that are not told yet, and find out which of them the change can't have caused."""
        assert news.pull
        forge, head = self.worker.services.forge(repo), news.pull.head
        ci = await forge.ci(head)
        news.ci = ci.state
        if all(_key(head, each) in pull.seen for each in ci.failures):
            return
        ci = await forge.ci(head, logs=True)
        failures = [each for each in ci.failures if _key(head, each) not in pull.seen]
        # A forge may test the PR as merged with the latest base.
        mirror = Mirror(self.worker.services.data / "mirrors", forge.url)
        tips = await mirror.remote_tips(await forge.git_config(), news.pull.base)
        bases = {*tips.values(), pull.task.base or ""} - {""}
        on_base = {each.name for commit in bases for each in (await forge.ci(commit)).failures}
        news.foreign = [each for each in failures if each.runner_failed or each.name in on_base]
        news.failures = [each for each in failures if each not in news.foreign]

    async def _is_dropped(self, repo: Repo, pull: Pull) -> bool:
        """Whether an open pull request left the merge queue too long ago for that to be its merge."""
        if not pull.queued_by:
            return False
        if await self.worker.services.forge(repo).is_queued(pull.number):
            self._out_of_queue_since.pop(pull.queued_by, None)
            return False
        since = self._out_of_queue_since.setdefault(pull.queued_by, time.monotonic())
        return time.monotonic() - since >= QUEUE_LAG_SECONDS

    def _act(self, session: Session, pull: Pull, news: News) -> list[Comment]:
        """Open the run that the news calls for. Gives the requests that get none."""
        runs, now = open_runs(session, pull.task_id), news.pull
        if now and now.url != pull.url:
            pull.task.pr_url = now.url if pull.task.pr_url == pull.url else pull.task.pr_url
            pull.url = now.url
        if now is None or now.state != "open":
            if pull.state == "open" and not any(run.cause == Cause.MERGE for run in runs):
                pull.state, pull.merge_commit = (now.state, now.merge_commit) if now else ("closed", None)
                self._forget_queue(pull)
                if pull.state == "merged":
                    self._open(session, pull, Cause.CLOSE_OUT)
                elif now is None:
                    self._tell(session, pull, "lost", "forge.lost")
            return []
        pull.state, pull.ci, pull.draft = "open", news.ci, now.draft
        if news.dropped:
            run = session.get_one(Run, pull.queued_by)
            said = prompts.say("forge.dropped", run.request.language, **facts_of(session, run))
            announce(session, self.config, run, f"dropped:{run.id}", said)
            self._forget_queue(pull)
        if runs:
            return []
        new = [each for each in news.comments or [] if each.id not in pull.seen]
        pull.updated = pull.updated if news.comments is None else now.updated
        red = [_key(now.head, each) for each in (*news.failures, *news.foreign)]
        if new or red:
            pull.seen = [*pull.seen, *(each.id for each in new), *red]
        asks = [each for each in news.asks if each in new]
        if asks:
            withdraw_merge(session, pull.task)
        reworks = pull.task.kind == TaskKind.CHANGE and not pull.capped
        self._tell_of_red_ci(session, pull, now.head, news)
        if reworks and (asks or news.failures):
            self._rework(session, pull, asks, news)
            return []
        if asks:
            self._tell(session, pull, asks[-1].id, "forge.declined", authors=[each.author for each in asks])
        if now.head != pull.checked and pull.task.kind == TaskKind.CHANGE:
            pull.checked = now.head
            self._open(session, pull, Cause.RECHECK)
        return asks

    def _forget_queue(self, pull: Pull) -> None:
        if pull.queued_by:
            self._out_of_queue_since.pop(pull.queued_by, None)
            pull.queued_by = None

    def _rework(self, session: Session, pull: Pull, asks: Sequence[Comment], news: News) -> None:
        """Open a rework run, or after the last round a ticket. A round counts once it has made a commit."""
        pull.capped = pull.rounds >= MAX_ROUNDS
        run = self._open(session, pull, Cause.TICKET if pull.capped else Cause.REWORK)
        for ask in asks:
            thread = [each for each in thread_of(ask, news.comments or []) if each not in asks]
            said = "\n\n".join(masked(each.in_words)[:MAX_EARLIER] for each in thread)
            quote = Said(author="Earlier on the pull request", text=said) if said else None
            request = run.request.model_copy(update={"text": ask.in_words, "quote": quote})
            instruct(session, run, "review", request)
        for failure in news.failures:
            text = f"{failure.name}\n{failure.log or failure.url}"
            instruct(session, run, "ci", run.request.model_copy(update={"text": text}))

    def _open(self, session: Session, pull: Pull, cause: str) -> Run:
        """Open a run for the person who asked for the task, in its thread."""
        first = runs_of(session, pull.task_id)[0].request
        request = Request(asker=first.asker, text="", language=first.language)
        cap = self.config.budget.per_request
        run = open_run(session, pull.task, request, cause=cause, cap=cap, worker=self.worker.name)
        run.pull_id = pull.id
        return run

    def _tell_of_red_ci(self, session: Session, pull: Pull, commit: str, news: News) -> None:
        if foreign := news.foreign:
            self._tell(
                session, pull, _key(commit, foreign[0]), "forge.ci_foreign", commit=commit, failures=foreign
            )
        if failures := news.failures:
            fixing = 0 if pull.capped or pull.rounds >= MAX_ROUNDS else pull.rounds + 1
            facts = {"commit": commit, "failures": failures, "round": fixing, "of": MAX_ROUNDS}
            text = "results.ci_red" if pull.task.kind == TaskKind.CHANGE else "forge.ci_red"
            self._tell(session, pull, _key(commit, failures[0]), text, **facts)

    def _tell(self, session: Session, pull: Pull, key: str, text: str, **facts: Any) -> None:
        """Post one of the catalogues' texts to the task's notify targets, once for a key."""
        run = runs_of(session, pull.task_id)[0]
        said = prompts.say(text, run.request.language, **facts_of(session, run) | facts | {"pull": pull})
        announce(session, self.config, run, f"pull:{pull.id}:{key}", said)


def _key(commit: str, failure: CiFailure) -> str:
    return f"{commit}:{failure.name}"
