"""Following open pull requests. What happens on the forge becomes a run; nothing waits in a workflow."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Sequence

import structlog
from sqlalchemy import select
from sqlalchemy.orm import Session

import prompts
from bot.config import Repo
from bot.forges import Ci, Comment, Forge, ForgeError, PullRequest
from bot.octospec.manifest import read_manifest
from bot.problems import Problem, Stop
from bot.runs.alerts import alert
from bot.runs.report import announce, facts_of
from bot.runs.request import Request
from bot.runs.tables import Pull, Run, Task, Wait
from bot.runs.tasks import instruct, open_run, open_runs, runs_of
from bot.runs.waits import answer_wait, open_wait
from bot.steps.preflight import reach_repo
from bot.understanding import is_pleasantry
from bot.worker import Worker
from bot.workspace.mirror import Mirror

log = structlog.get_logger()

MAX_ROUNDS = 3


class Follower:
    def __init__(self, worker: Worker) -> None:
        self.worker, self.db, self.config = worker, worker.db, worker.config
        self._nudged = asyncio.Event()

    def nudge(self) -> None:
        self._nudged.set()

    async def run(self) -> None:
        while True:
            self._nudged.clear()
            await self.look()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._nudged.wait(), self.config.limits.poll_seconds)
                # A review arrives as a burst of webhooks, and should be one round.
                await asyncio.sleep(min(2, self.config.limits.poll_seconds))

    async def look(self) -> None:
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
                select(Wait).where(Wait.expires_at.is_not(None), Wait.kind == "onboarding")
            ):
                waiting[wait.subject].append(wait.run_id)
        for name, repo in self.config.repos.items():
            try:
                if name in pulls:
                    await self._follow_repo(self.worker.services.forge(repo), pulls[name])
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

    async def _resume_if_onboarded(self, repo: Repo, runs: Sequence[int]) -> None:
        forge = self.worker.services.forge(repo)
        mirror = Mirror(self.worker.services.data / "mirrors", forge.url)
        if not repo.octospec or await read_manifest(mirror.git, (await reach_repo(forge, mirror, repo))[1]):
            with self.db.write() as session:
                for run_id in runs:
                    if wait := open_wait(session, run_id):
                        answer_wait(session, session.get_one(Run, run_id), wait, "merged", "")

    async def _follow_repo(self, forge: Forge, pulls: Sequence[Pull]) -> None:
        still_open = {each.number: each for each in await forge.open_pulls()}
        for pull in (each for each in pulls if each.state == "open" or each.number in still_open):
            now = still_open.get(pull.number) or await forge.pull_request(pull.number)
            comments, ci = None, None
            if now and now.state == "open" and pull.task.kind == "change":
                comments = await forge.feedback(pull.number) if now.updated != pull.updated else None
                # The bot knows already that a draft of its own fails.
                if (
                    now.head == pull.verified
                    and now.head not in pull.seen
                    and (await forge.ci(now.head)).state == "red"
                ):
                    ci = await forge.ci(now.head, logs=True)
            with self.db.write() as session:
                fresh = session.get_one(Pull, pull.id)
                # What the forge said may be older than a push that we made meanwhile.
                if (fresh.state, fresh.checked) == (pull.state, pull.checked):
                    self._act(session, fresh, now, comments, ci)

    def _act(
        self,
        session: Session,
        pull: Pull,
        now: PullRequest | None,
        comments: list[Comment] | None,
        ci: Ci | None,
    ) -> None:
        runs = open_runs(session, pull.task_id)
        if now is None or now.state != "open":
            if not any(run.cause == "merge" for run in runs):
                pull.state, pull.merge_commit = (now.state, now.merge_commit) if now else ("closed", None)
                if pull.state == "merged":
                    self._open(session, pull, "close-out")
            return
        pull.state = "open"
        if runs or pull.task.kind != "change":
            return
        new = [each for each in comments or [] if each.id not in pull.seen]
        if comments is not None:
            pull.updated, pull.seen = now.updated, [*pull.seen, *(each.id for each in new)]
        asks = [("review", _review_text(each)) for each in new if asks_for_work(each)]
        if ci and ci.state == "red":
            pull.seen = [*pull.seen, now.head]
            asks += [("ci", f"{each.name}\n{each.log or each.url}") for each in ci.failures]
            self._tell_of_red_ci(session, pull, now.head, ci)
        if asks and not pull.capped:
            pull.capped = pull.rounds >= MAX_ROUNDS
            pull.rounds += not pull.capped
            run = self._open(session, pull, "ticket" if pull.capped else "rework")
            for source, text in asks:
                instruct(session, run, source, run.request.model_copy(update={"text": text}))
        elif now.head != pull.checked:
            pull.checked = now.head
            self._open(session, pull, "recheck")

    def _open(self, session: Session, pull: Pull, cause: str) -> Run:
        """For the person who asked for the task, in its thread."""
        first = runs_of(session, pull.task_id)[0].request
        request = Request(asker=first.asker, text="", language=first.language)
        cap = self.config.budget.per_request
        run = open_run(session, pull.task, request, cause=cause, cap=cap, worker=self.worker.name)
        run.pull_id = pull.id
        return run

    def _tell_of_red_ci(self, session: Session, pull: Pull, commit: str, ci: Ci) -> None:
        run = runs_of(session, pull.task_id)[0]
        fixing = 0 if pull.capped or pull.rounds >= MAX_ROUNDS else pull.rounds + 1
        facts = facts_of(session, run) | {
            "commit": commit,
            "failures": ci.failures,
            "round": fixing,
            "of": MAX_ROUNDS,
        }
        text = prompts.say("results.ci_red", run.request.language, **facts)
        announce(session, self.config, run, f"ci:{pull.id}:{commit}", text)


def asks_for_work(comment: Comment) -> bool:
    if not comment.trusted or comment.ours or comment.verdict == "approved":
        return False
    return not is_pleasantry(comment.body)


def _review_text(comment: Comment) -> str:
    place = f" on {comment.path}:{comment.line or ''}" if comment.path else ""
    return f"{comment.author}{place}:\n{comment.body}\n{comment.hunk}".strip()
