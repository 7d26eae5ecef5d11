"""The everyday work around a pull request. It needs no engine, and each action is safe to repeat."""

from collections.abc import Awaitable, Callable
from typing import Any

import prompts
from bot.change.pulls import is_same
from bot.config import Repo
from bot.config.logs import redact
from bot.config.model import Reviewer
from bot.domain.chat import Channel, bare_uid
from bot.domain.problems import Stop
from bot.forges import Forge, PullRequest, sanitize
from bot.forges.description import bare_title
from bot.runtime.recipients import may_receive
from bot.runtime.worker import Worker
from bot.store import outbox
from bot.store.report import repo_of
from bot.store.tables import ForgeAction, Pull, Task
from bot.store.tasks import pull_of


class Action:
    """A stored action while it is carried out."""

    def __init__(self, worker: Worker, row: ForgeAction) -> None:
        self.worker, self.row, self.facts, self.asker = worker, row, row.facts, row.request.asker

    @property
    def task(self) -> Task:
        assert self.row.task, "the command names one"
        return self.row.task

    @property
    def repo(self) -> Repo:
        name, task, config = self.row.repo, self.row.task, self.worker.config
        if not (repo := repo_of(task, config) if task and task.repo == name else config.repos.get(name)):
            raise Stop("not_allowlisted", repo=name)
        return repo

    @property
    def forge(self) -> Forge:
        return self.worker.services.forge(self.repo)

    def text(self, key: str, /, **facts: Any) -> str:
        known = {"task": self.row.task and self.row.task.name, "terminal": self.asker.via == "terminal"}
        return prompts.say(f"pulls.{key}", self.row.request.language, **known | facts)

    async def pull(self, *states: str) -> tuple[Pull, PullRequest]:
        """The task's PR as stored and as it is now, if it is in one of these states."""
        with self.worker.db.read() as session:
            pull = pull_of(session, self.task)
        now = await self.forge.pull_request(pull.number) if pull else None
        if not (pull and now and is_same(pull, now)):
            raise Stop("pulls.has_none", task=self.task.name)
        if now.state not in states:
            raise Stop(f"pulls.is_{now.state}", task=self.task.name, url=now.url)
        return pull, now

    def record(self, pull: Pull, **values: object) -> None:
        with self.worker.db.write() as session:
            row = session.get_one(Pull, pull.id)
            for name, value in values.items():
                setattr(row, name, value)


async def retitle(action: Action) -> str:
    pull, _ = await action.pull("open", "closed")
    now = await action.forge.retitle(pull.number, sanitize(" ".join(action.facts["title"].split())))
    with action.worker.db.write() as session:
        row = session.get_one(Pull, pull.id)
        row.retitled, row.task.pr_title = True, bare_title(now.title)
    return action.text("retitled", title=bare_title(now.title), url=now.url)


async def draft(action: Action) -> str:
    pull, now = await action.pull("open")
    _confirm((await action.forge.set_draft(pull.number, True)).draft, now)
    action.record(pull, draft=True, kept_draft=True)
    return action.text("drafted", url=now.url)


async def ready(action: Action) -> str:
    pull, now = await action.pull("open")
    if now.head != pull.verified:
        raise Stop("pulls.unverified", task=action.task.name)
    _confirm(not (await action.forge.set_draft(pull.number, False)).draft, now)
    action.record(pull, draft=False, kept_draft=False)
    return action.text("readied", url=now.url)


async def accept(action: Action) -> str:
    pull, now = await action.pull("open")
    if now.head != (commit := action.facts["commit"]):
        raise Stop("untested.moved_on", task=action.task.name)
    facts = {"by": sanitize(action.asker.name), "commit": commit, "task": action.task.name, "url": now.url}
    await action.forge.comment(
        pull.number, prompts.say("untested.accepted", "en", **facts), key=action.row.key
    )
    _confirm(not (await action.forge.set_draft(pull.number, False)).draft, now)
    action.record(pull, verified=commit, draft=False, kept_draft=False)
    return prompts.say("untested.accepted", action.row.request.language, **facts)


async def close(action: Action) -> str:
    return action.text("closed", url=await _set_state(action, "closed"))


async def reopen(action: Action) -> str:
    return action.text("reopened", url=await _set_state(action, "open"))


async def _set_state(action: Action, state: str) -> str:
    pull, now = await action.pull("open", "closed")
    _confirm((await action.forge.set_open(pull.number, state == "open")).state == state, now)
    action.record(pull, state=state)
    return now.url


async def ask_review(action: Action) -> str:
    (pull, now), worker = await action.pull("open"), action.worker
    people = [Reviewer.model_validate(each) for each in action.facts["people"]]
    logins = [each.forge for each in people if each.forge]
    refused = await action.forge.request_reviewers(pull.number, logins) if logins else []
    text = action.text("review_wanted", name=action.asker.name, title=now.title, url=now.url)
    told, barred = list[str](), list[str]()
    for uid in (each.octo for each in people if each.octo):
        channel = Channel.from_target(f"dm:{uid}")
        may_hear = not action.task.private and await may_receive(worker, action.task.id, channel)
        (told if may_hear else barred).append(worker.roster.name_of(bare_uid(uid)))
        if may_hear:
            with worker.db.write() as session:
                outbox.post(session, f"review:{action.row.key}:{uid}", channel.target, text, task=action.task)
    asked = [login for login in logins if login not in refused]
    return action.text(
        "asked", url=now.url, asked=asked, refused=refused, told=told, barred=barred, **action.facts
    )


async def rerun_ci(action: Action) -> str:
    _, now = await action.pull("open")
    ci = await action.forge.ci(now.head)
    if ci.state != "red":
        return action.text("nothing_failed", state=ci.state, url=now.url)
    started = await action.forge.rerun(now.head, ci.failures)
    left = [each for each in ci.failures if each.name not in started]
    return action.text("rerun", started=started, left=left, url=now.url)


async def open_issue(action: Action) -> str:
    forge, task, name = action.forge, action.row.task, action.row.repo
    # The text may come from what was said about the task.
    if task and task.repo != name and (origin := repo_of(task, action.worker.config)):
        here, there = await action.worker.services.forge(origin).access(), await forge.access()
        if there.openness > here.openness:
            raise Stop("pulls.too_public", repo=name)
    title = sanitize(" ".join(action.facts["title"].split()))
    body = prompts.render(
        "pull_request/issue.md", body=sanitize(action.facts["body"]), name=sanitize(action.asker.name)
    )
    if not (url := await forge.open_ticket(redact(title), redact(body), key=action.row.key)):
        raise Stop("pulls.no_tracker", repo=name)
    return action.text("issue_opened", title=title, url=url)


def _confirm(is_done: bool, pull: PullRequest) -> None:
    """Fail unless the change shows on the forge, which may accept a call and ignore it."""
    if not is_done:
        raise Stop("pulls.ignored", url=pull.url)


ACTIONS: dict[str, Callable[[Action], Awaitable[str]]] = {
    each.__name__: each
    for each in (retitle, draft, ready, accept, close, reopen, ask_review, rerun_ci, open_issue)
}
