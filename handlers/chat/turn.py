"""One message being answered. All that it causes is written in one transaction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, or_, select
from sqlalchemy.orm import Session

import prompts
from bot.config import Config, Repo
from bot.octo import Channel, bare_uid
from bot.runs import outbox
from bot.runs.report import repo_of
from bot.runs.request import Asker, Request
from bot.runs.tables import Outgoing, Run, Task
from bot.understanding import Understood
from bot.worker import Worker

MAX_CANDIDATES = 8


class Reply(Exception):
    """Ends a turn with a text from `prompts/chat/replies.toml`."""

    def __init__(self, name: str, /, **facts: Any) -> None:
        self.name, self.facts = name, facts


@dataclass
class Turn:
    worker: Worker
    session: Session
    key: str
    request: Request
    quoted_id: str | None = None
    # `ask --repo`: every request is for this one.
    own_repo: tuple[str, Repo] | None = None
    # The run that this turn started or let go on.
    run: Run | None = None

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
    def bot_names(self) -> list[str]:
        return ["octo-code", *([self.worker.me.name] if self.worker.me else [])]

    @property
    def default_repo(self) -> str | None:
        channel = self.channel
        default = self.config.default_repo(channel.id, channel.group) if channel else None
        return next(iter(self.repos)) if len(self.repos) == 1 else default

    def say(self, text: str, *, mention: bool = False) -> None:
        outbox.post(
            self.session, f"reply:{self.key}", self.asker.place, text, mention=self.asker if mention else None
        )

    def reply(self, name: str, /, *, mention: bool = False, **facts: Any) -> None:
        who = "" if self.terminal else f"@{self.asker.name} "
        text = prompts.say(f"replies.{name}", self.request.language, who=who, terminal=self.terminal, **facts)
        self.say(text, mention=mention)

    def can_see(self, task: Task) -> bool:
        repo = None if task.own_repo else repo_of(task, self.config)
        return self.terminal or (repo is not None and self.worker.rights.may_use(self.asker, repo))

    def task_at_hand(self, number: int | None) -> Task | None:
        """The task that the message names, quotes, or is posted in the thread of."""
        if number is not None:
            task = self.session.get(Task, number) if number < 2**31 else None
            if not (task and self.can_see(task)):
                raise Reply("no_such_task", number=number)
            return task
        if self.quoted_id:
            quoted = select(Task).join(Outgoing).where(Outgoing.message_id == self.quoted_id)
            if (task := self.session.scalar(quoted.limit(1))) and self.can_see(task):
                return task
        if self.channel and self.channel.is_thread:
            return next(iter(self.tasks(Task.thread == self.asker.place, limit=1)), None)
        return None

    def tasks(self, *where: ColumnElement[bool], limit: int = MAX_CANDIDATES) -> Sequence[Task]:
        """The newest of those that this person may see."""
        visible = [] if self.terminal else [Task.repo.in_(self.repos), Task.own_repo.is_(None)]
        return self.session.scalars(
            select(Task).where(*visible, *where).order_by(Task.id.desc()).limit(limit)
        ).all()

    def here(self) -> ColumnElement[bool]:
        """The tasks that a command without an id may mean: in a DM one's own, else those of this place."""
        if not self.channel or self.channel.is_dm:
            return Task.requester == self.uid
        return or_(Task.origin == self.asker.place, Task.thread == self.asker.place)

    def pick_task(self, understood: Understood, *where: ColumnElement[bool]) -> Task | None:
        """The task at hand, or else the only one here that fits. Never one of several."""
        at_hand = self.task_at_hand(understood.task)
        if at_hand and (understood.task is not None or self.quoted_id):
            return at_hand
        fitting = self.tasks(self.here(), *where)
        if len(fitting) > 1:
            raise Reply("which_task", tasks=fitting)
        return fitting[0] if fitting else at_hand


def has_run(*states: str) -> ColumnElement[bool]:
    return Task.id.in_(select(Run.task_id).where(Run.state.in_(states)))
