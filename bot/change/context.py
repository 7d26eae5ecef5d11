"""What the engine is told besides the request: guides, the conversation, links and earlier work."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from bot.change.conversation import MAX_ATTACHMENTS, Conversation
from bot.config import Repo
from bot.domain.access import hidden_from_readers
from bot.domain.kinds import TaskKind
from bot.domain.problems import Stop
from bot.domain.request import Picture, Request
from bot.environment.guide_selection import Selection, select
from bot.environment.guides import read_guides
from bot.forges import ForgeError, address, linked
from bot.runtime.active import ActiveRun
from bot.runtime.services import hosting
from bot.store.record import record_name, task_record
from bot.store.report import repo_of
from bot.store.tables import Instruction, Task
from bot.store.tasks import FROM_PEOPLE, instructions_of, runs_of
from bot.workspace.git import GitError

MAX_LINKS = 5
MAX_EARLIER_DIFF = 25_000


async def briefing(run: ActiveRun) -> dict[str, Any]:
    """Gather the facts that every role's prompt starts from."""
    guides = await guides_for(run)
    return {"repo": run.task.repo, "base": run.base, "guides": guides, "linked": run.task.linked}


async def guides_for(run: ActiveRun) -> Selection:
    """The repo's guides, chosen for the files that the plan names and that the work so far has changed."""
    planned = run.task.plan.files if run.task.plan else []
    edited = await (await run.workspace()).git.changed(run.base, run.head) if run.task.head else []
    # From the base commit, so that a change can't instruct the roles that come after it.
    return select(await read_guides(run.mirror.git, run.trusted_base), [*planned, *edited])


def pictures_of(instructions: Sequence[Instruction]) -> list[Picture]:
    return [picture for each in instructions if each.context for picture in each.context.pictures][
        -MAX_ATTACHMENTS:
    ]


async def gather_context(run: ActiveRun) -> None:
    """Collect each instruction's context once, so that every role gets the same."""
    instructions = run.instructions()
    for number, instruction in enumerate(instructions):
        if instruction.context is None and instruction.source in FROM_PEOPLE:
            gatherer = _Gatherer(run, instruction.request)
            await gatherer.gather()
            await gatherer.add_links()
            for earlier in _earlier_tasks(run, instructions[:number], instruction):
                await gatherer.add_task(earlier)
            if instruction.source == "request":
                await gatherer.add_pull_request()
            with run.write() as session:
                session.get_one(Instruction, instruction.id).context = gatherer.context
            for remark in gatherer.remarks:
                run.remark(remark.code, **remark.facts)
            if gatherer.unread:
                run.remark("unread", what=gatherer.unread)


def _earlier_tasks(run: ActiveRun, before: Sequence[Instruction], instruction: Instruction) -> Sequence[int]:
    """Find the task that a first request follows, or the thread's latest questions before a follow-up."""
    task = run.task
    if not before:
        return [task.options.follows] if task.options.follows else []
    if instruction.source != "request":
        return []
    since = max(each.request.sent_at for each in before)
    questions = sa.select(Task.id).where(
        Task.thread == task.thread,
        Task.repo == task.repo,
        Task.kind == TaskKind.INSPECT,
        Task.created_at >= since,
    )
    with run.db.read() as session:
        return session.scalars(questions.order_by(Task.id.desc()).limit(2)).all()


class _Gatherer(Conversation):
    def __init__(self, run: ActiveRun, request: Request) -> None:
        # What the engine reads can end up before anyone who may see this task.
        hidden = hidden_from_readers(run.config, run.repo) if run.task.repo in run.config.repos else {}
        super().__init__(run.worker, request, hidden)
        # An answer may tell of a hidden repo without naming it.
        self.run, self.with_answers = run, not hidden

    async def add_task(self, task_id: int) -> None:
        """Add an earlier task's record, files and pictures."""
        run = self.run
        with run.db.read() as session:
            earlier, for_forge = session.get_one(Task, task_id), bool(self.request.asker.on_forge)
            record = task_record(session, earlier, diff_length=MAX_EARLIER_DIFF, for_forge=for_forge)
            asks = instructions_of(session, runs_of(session, earlier.id)[-1])
            contexts = [
                each.context
                for each in asks
                if each.context and (each.request.asker.on_forge or not for_forge)
            ]
        repo = repo_of(earlier, run.config)
        is_elsewhere = earlier.repo != run.task.repo
        if earlier.private or (
            is_elsewhere and (not repo or earlier.repo in self.hidden or await self._would_leak(repo))
        ):
            run.remark("talk.earlier_left_out", task=earlier.name)
            return
        name = record_name(earlier.id)
        self.add_document(name, record)
        for document in [each for context in contexts for each in context.documents][:MAX_ATTACHMENTS]:
            self.add_document(f"{name}: {document.author}", document.text)
        pictures = [each for context in contexts for each in context.pictures]
        self.context.pictures[:0] = [each for each in pictures if each not in self.context.pictures]

    async def add_pull_request(self) -> None:
        """Add the reviews and the failed checks of the PR that is worked on, and a person's PR's diff."""
        run = self.run
        if not (number := run.task.options.pull or run.task.pr_number):
            return
        try:
            if not (pull := await run.forge.pull_request(number)):
                return
            said = [each for each in await run.forge.feedback(number) if each.trusted and not each.ours]
            failures = (await run.forge.ci(pull.head, logs=True)).failures
            diff = run.task.options.pull and await run.mirror.git("diff", pull.start or pull.base, run.base)
        except (ForgeError, GitError):
            self.unread.append(f"PR {number}")
            return
        if diff:
            self.add_document(f"The diff of PR {number}: {pull.title}", diff)
        if said:
            self.add_document(f"The reviews of PR {number}", "\n\n".join(each.in_words for each in said))
        for failure in failures[:MAX_LINKS]:
            self.add_document(f"The failed check {failure.name}", failure.log or failure.url)
        self.unread += [failure.name for failure in failures[MAX_LINKS:]]

    async def _would_leak(self, other: Repo) -> bool:
        """Whether a private repo's text could end up in this public repo's brief and PR."""
        if not (await self.run.forge.access()).public:
            return False
        return not (await self.run.services.forge(other).access()).public

    async def add_links(self) -> None:
        run, text = self.run, f"{self.request.text}\n{self.request.quote.text if self.request.quote else ''}"
        repos = {**run.worker.rights.repos_for(self.request.asker), run.task.repo: run.repo}
        # A bare "#12" means the task's own repo; another's must be named.
        links = [
            (name, repo, kind, number)
            for name, repo in repos.items()
            if (place := address(repo.url))
            for kind, number in linked(
                text if name == run.task.repo else _words_with(text, place.path),
                repo.url,
                hosting(repo, run.config)[0],
            )
        ]
        for name, repo, kind, number in links[:MAX_LINKS]:
            if name in self.hidden:
                run.remark("privacy.link_left_out")
                continue
            try:
                leaks = name != run.task.repo and await self._would_leak(repo)
                issue = None if leaks else await run.services.forge(repo).issue(number, pull=kind == "pull")
            except (ForgeError, Stop):
                issue = None
            if issue:
                comments = "".join(f"\n\n{author}: {body}" for author, body in issue.comments)
                self.add_document(f"{name}#{number}", f"{issue.title}\n\n{issue.body}{comments}")
            else:
                self.unread.append(f"{name}#{number}")


def _words_with(text: str, part: str) -> str:
    return " ".join(word for word in text.split() if part.lower() in word.lower())
