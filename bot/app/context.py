"""What a command works with: who asks and where, the tasks that they may mean, and starting a run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from sqlalchemy import ColumnElement, and_, exists, or_, select
from sqlalchemy.orm import Session

import prompts
from bot.config import Config, Repo
from bot.domain.access import hidden_from_readers, may_mention, without_names
from bot.domain.chat import Channel, bare_uid
from bot.domain.kinds import NO_REPO, Cause, TaskKind
from bot.domain.options import TaskOptions
from bot.domain.problems import Stop
from bot.domain.request import Asker, Request
from bot.runtime.admission import start_due
from bot.runtime.operation import Caller
from bot.runtime.presence import SERVER, pool_of
from bot.runtime.visibility import at_place, may_review, may_see, not_private
from bot.runtime.worker import Worker
from bot.store.report import repo_of
from bot.store.tables import Outgoing, Pull, Run, Task, Wait
from bot.store.tasks import NO_OPTIONS, instruct, open_run, open_runs, open_task
from bot.store.waits import CLOCK_SLACK_SECONDS, OWN_WAITS, answer_wait

MAX_CANDIDATES = 8
IS_CHANGE = Task.kind == TaskKind.CHANGE


class Forbidden(Stop):
    """The asker lacks a right."""


class NotFound(Stop):
    """What was named doesn't exist, or the asker may not see it."""


@dataclass
class CommandContext:
    worker: Worker
    session: Session
    key: str
    request: Request
    quoted_id: str | None = None
    # `ask --repo`: every request is for this one.
    own_repo: tuple[str, Repo] | None = None
    # The run that the command started or let go on.
    run: Run | None = None
    caller: Caller = Caller.CHAT

    @property
    def config(self) -> Config:
        return self.worker.config

    @property
    def asker(self) -> Asker:
        return self.request.asker

    @property
    def uid(self) -> str:
        return bare_uid(self.asker.uid)

    @property
    def terminal(self) -> bool:
        return self.asker.via == "terminal"

    @property
    def channel(self) -> Channel | None:
        return None if self.terminal else Channel.from_target(self.asker.place)

    @property
    def repos(self) -> dict[str, Repo]:
        return dict([self.own_repo]) if self.own_repo else self.worker.rights.repos_for(self.asker)

    @property
    def repos_here(self) -> dict[str, Repo]:
        """List those of `repos` that may be spoken of in this place."""
        return {name: repo for name, repo in self.repos.items() if may_mention(self.config, self.asker, repo)}

    @property
    def is_operator(self) -> bool:
        return self.worker.rights.is_operator(self.asker)

    @property
    def default_repo(self) -> str | None:
        channel = self.channel
        default = self.config.default_repo(channel.id, channel.group) if channel else None
        return next(iter(self.repos)) if len(self.repos) == 1 else default

    @property
    def example_repo(self) -> str:
        here = self.repos_here
        return self.default_repo if self.default_repo in here else next(iter(here), "REPO")

    def text(self, key: str, /, **facts: Any) -> str:
        """Render a text from `prompts/chat/` in the request's language."""
        known = {
            "who": self.asker.address,
            "terminal": self.terminal,
            "in_shared_place": self.asker.in_shared_place,
        }
        return prompts.say(key, self.request.language, **known | facts)

    def within(self, session: Session) -> Self:
        """Give the context of the same message in another transaction."""
        return replace(self, session=session)

    def request_with(self, text: str) -> Request:
        return self.request.model_copy(update={"text": text})

    def require_repo(self, name: str) -> None:
        if name not in self.repos:
            raise NotFound("replies.no_such_repo", name=name)

    def choose_repo(self, name: str | None, task: Task | None) -> str:
        """Give the repo that is named, or else the task's, or else this place's default."""
        if not (name := name or (task.repo if task else self.default_repo)):
            raise Stop("pulls.which_repo")
        self.require_repo(name)
        return name

    def may_approve(self, task: Task) -> bool:
        if task.repo == NO_REPO:
            return may_review(self.session, self.worker.rights, self.asker, task)
        repo = repo_of(task, self.config)
        return self.terminal or (repo is not None and self.worker.rights.may_approve(self.asker, repo))

    def may_direct(self, task: Task) -> bool:
        """Whether this is the task's requester or one of its approvers."""
        return self.uid == task.requester or self.may_approve(task)

    def may_decide(self, run: Run, wait: Wait) -> bool:
        """Whether this is an approver, or the requester of a run that waits for their own word."""
        return (wait.kind in OWN_WAITS and self.uid == run.requester) or self.may_approve(run.task)

    def require_approver(self, task: Task) -> None:
        if not self.may_approve(task):
            raise Forbidden("replies.not_an_approver", task=task)

    def require_owner(self, task: Task) -> None:
        """Refuse anyone but the task's requester and its approvers."""
        if not self.may_direct(task):
            raise Forbidden("talk.not_yours", task=task)

    def require_ended(self, task: Task) -> None:
        if open_runs(self.session, task.id):
            raise Stop("replies.still_open", task=task)

    def was_sent_before(self, moment: float) -> bool:
        """Whether the message arrived late, and so is about how things stood earlier."""
        return not self.terminal and self.request.sent_at + CLOCK_SLACK_SECONDS < moment

    def open_task(
        self, kind: str, repo: str, title: str, change_type: str, options: TaskOptions = NO_OPTIONS
    ) -> Task:
        return open_task(
            self.session,
            self.request,
            kind=kind,
            repo=repo,
            title=title or repo,
            change_type=change_type,
            own_repo=self.own_repo[1] if self.own_repo else None,
            options=options,
        )

    def queue(self, task: Task, cause: str, text: str, cap: float | None = None) -> Run:
        """Open a run of the task, and start it if there is room."""
        text = self._conceal_links(task, text)
        request, worker = self.request_with(text), self.worker
        cap = cap or self.config.budget.per_request
        self.run = run = open_run(self.session, task, request, cause=cause, cap=cap, worker=worker.name)
        if text and cause != Cause.MERGE:
            instruct(self.session, run, "request", request)
        # Here and not in the scheduler, so that the acknowledgement is stored with the request.
        start_due(self.session, worker)
        return run

    def _conceal_links(self, task: Task, text: str) -> str:
        """Take the request's other repos out of a task whose readers may not see them. Gives the new text."""
        repo = self.config.repos.get(task.repo)
        unseen = hidden_from_readers(self.config, repo) if repo and task.linked else {}
        links = {link: name for link in task.linked for name in unseen if link.endswith(f" ({name})")}
        if not links:
            return text
        hidden = {name: unseen[name] for name in links.values()}
        task.private, task.linked = True, [link for link in task.linked if link not in links]
        task.set_options(slug=None)
        task.title = without_names(task.title, hidden).strip() or task.repo
        return without_names(text, hidden)

    def resume(self, run: Run, wait: Wait, answer: str) -> None:
        """Answer what a run waits for, so that it goes on."""
        answer_wait(self.session, run, wait, answer, self.asker.uid)
        # The terminal that began it has ended by now.
        if pool_of(run.worker) != SERVER:
            run.worker, self.run = self.worker.name, run

    def can_see(self, task: Task) -> bool:
        return may_see(self.session, self.worker.rights, self.asker, task)

    def visible_task(self, number: int) -> Task | None:
        """Fetch a task, or give None if it doesn't exist or the asker may not see it."""
        task = self.session.get(Task, number) if number < 2**31 else None
        return task if task and self.can_see(task) else None

    def task_at_hand(self, number: int | None, *where: ColumnElement[bool]) -> Task | None:
        """Find the task that the message names, quotes, or is posted in the thread of."""
        if number is not None:
            if not (task := self.visible_task(number)):
                raise NotFound("replies.no_such_task", number=number)
            return task
        if self.quoted_id:
            quoted = select(Task).join(Outgoing).where(Outgoing.message_id == self.quoted_id)
            if (task := self.session.scalar(quoted.limit(1))) and self.can_see(task):
                return task
        if self.asker.on_forge:
            return next(iter(self.tasks(*where, limit=1)), None)
        if self.channel and self.channel.is_thread:
            return next(iter(self.tasks(Task.thread == self.asker.place, *where, limit=1)), None)
        return None

    def require_task(self, number: int | None, *where: ColumnElement[bool]) -> Task:
        if not (task := self.task_at_hand(number, *where)):
            raise NotFound("talk.which_task")
        return task

    def tasks(self, *where: ColumnElement[bool], limit: int = MAX_CANDIDATES) -> Sequence[Task]:
        """List the newest tasks that this person may see."""
        own = [] if self.is_operator else [Task.requester == self.uid]
        # The concat keeps the database off the index of repos, which would list nearly every task.
        repo = Task.repo.concat("")
        known = or_(repo.in_(self.repos_here), and_(repo == NO_REPO, *own))
        visible: list[ColumnElement[bool]] = []
        if not self.terminal:
            visible += [known, Task.own_repo.is_(None), not_private(self.worker.rights, self.asker)]
        if self.asker.on_forge:
            visible.append(at_place(self.asker.on_forge))
        return self.session.scalars(
            select(Task).where(*visible, *where).order_by(Task.id.desc()).limit(limit)
        ).all()

    def here(self) -> ColumnElement[bool]:
        """Match the tasks that a command without an id may mean: those that this place has heard of."""
        if self.asker.on_forge:
            return at_place(self.asker.on_forge)
        if not self.channel or self.channel.is_dm:
            # The concat keeps the database to the task's few messages, not the person's many.
            told = exists().where(Outgoing.task_id == Task.id, Outgoing.target.concat("") == self.asker.place)
            return or_(Task.requester == self.uid, told)
        return or_(Task.origin == self.asker.place, Task.thread == self.asker.place)

    def latest(self, *where: ColumnElement[bool], limit: int) -> list[Task]:
        """List the newest tasks of this group or thread, or in a DM of this person."""
        place = self.asker.place
        in_shared_place = self.channel and not self.channel.is_dm
        ways = (
            [Task.origin == place, Task.thread == place] if in_shared_place else [Task.requester == self.uid]
        )
        # One query each: with an `or`, the database sorts the whole history.
        found = {task for way in ways for task in self.tasks(way, *where, limit=limit)}
        return sorted(found, key=lambda task: -task.id)[:limit]

    def own_latest(self) -> Task | None:
        """Find the asker's newest task here."""
        return next(iter(self.latest(Task.requester == self.uid, limit=1)), None)

    def pick_task(self, number: int | None, *where: ColumnElement[bool]) -> Task | None:
        """Find the task at hand, or else the only one here that fits. Never one of several."""
        at_hand = self.task_at_hand(number)
        if at_hand and (number is not None or self.quoted_id):
            return at_hand
        fitting = self.tasks(self.here(), *where)
        if len(fitting) > 1:
            raise Stop("replies.which_task", tasks=fitting)
        return fitting[0] if fitting else at_hand


def has_run(*states: str) -> ColumnElement[bool]:
    return Task.id.in_(select(Run.task_id).where(Run.state.in_(states)))


def has_pull(state: str) -> ColumnElement[bool]:
    return Task.id.in_(select(Pull.task_id).where(Pull.state == state))
