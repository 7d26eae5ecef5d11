"""Mentions of the bot on issues and pull requests. Each is stored in the inbox, like a chat message."""

import re
import time
from collections.abc import Sequence

import structlog
from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.config import Repo
from bot.config.logs import masked
from bot.domain.chat import Channel, ForgePlace, Message, Quote, bare_uid
from bot.domain.people import people_of, uid_of
from bot.domain.problems import Stop
from bot.domain.request import Asker
from bot.forges import Comment, ForgeError
from bot.forges.requests import without_mention
from bot.runtime.visibility import at_place
from bot.runtime.worker import Worker
from bot.store.inbox import HELD_SECRET
from bot.store.tables import Incoming, KeyValue, Pull, Task

log = structlog.get_logger()

VIA = "forge"
# A forge may list a comment a moment after a later one, and its clock is not ours.
OVERLAP_SECONDS = 60
# Acting on an older one would surprise its writer.
OLDEST_SECONDS = 86400
MEMBERS_SECONDS = 5
BOT_LOGIN = re.compile(r"(?:^|[\W_])bot(?:$|[\W\d_])|octo-?code|^service_account_", re.IGNORECASE)


class Mention(BaseModel):
    """A mention of the bot on a forge, as the inbox stores it."""

    asker: Asker
    message: Message


async def read_mentions(worker: Worker) -> None:
    """Store the new mentions in each repo that answers them."""
    for name, repo in worker.config.repos.items():
        try:
            if await _answered_login(worker, repo):
                await _poll(worker, name, repo)
        except (ForgeError, Stop) as error:
            log.warning("forge failed", repo=name, problem=str(error))


async def without_mentions(worker: Worker, pull: Pull, comments: Sequence[Comment]) -> list[Comment]:
    """Store the mentions among the comments on the bot's own PR, and give the rest for the follower."""
    place = ForgePlace(pull.task.repo, pull.number, is_pull=True)
    return [each for each in comments if not await _take(worker, place, each)]


async def _answered_login(worker: Worker, repo: Repo) -> str | None:
    """The login whose mentions are for the bot. A token may be a person's own, and theirs are not."""
    if repo.mentions is False or not any(each.octo and each.forge for each in people_of(repo)):
        return None
    login = await worker.services.forge(repo).login()
    return login if repo.mentions or (BOT_LOGIN.search(login) and not uid_of(repo, login)) else None


async def _poll(worker: Worker, name: str, repo: Repo) -> None:
    # The time moves only with a new comment, so that the request stays the same and its ETag holds.
    key = f"comments read:{name}"
    with worker.db.write() as session:
        session.add(mark := session.get(KeyValue, key) or KeyValue(name=key, at=time.time()))
    yesterday = (time.time() - OLDEST_SECONDS) // OLDEST_SECONDS * OLDEST_SECONDS
    posts = await worker.services.forge(repo).recent_comments(max(mark.at - OVERLAP_SECONDS, yesterday))
    for post in posts:
        await _take(worker, ForgePlace(name, post.number, post.on_pull), post.comment)
    if (latest := max((post.changed_at for post in posts), default=0)) > mark.at:
        with worker.db.write() as session:
            session.merge(KeyValue(name=key, at=latest))


async def _take(worker: Worker, place: ForgePlace, comment: Comment) -> bool:
    """Store the comment if it is a message for the bot. True also if it was stored before."""
    repo, key = worker.config.repos[place.repo], f"{place.target}:{comment.id}"
    with worker.db.read() as session:
        if _is_stored(session, key):
            return True
        if _is_the_followers(session, place, comment):
            return False
    if not (comment.trusted and comment.written_at and comment.written_at > time.time() - OLDEST_SECONDS):
        return False
    login = await _answered_login(worker, repo)
    words = without_mention(comment.body, login) if login and comment.author != login else None
    if words is None or not (asker := await _asker(worker, repo, place, comment.author)):
        return False
    about = f"This is a comment on {'PR ' if place.is_pull else 'issue #'}{place.number} of {place.repo}."
    message = Message(
        id=key,
        seq=0,
        sender=asker.uid,
        channel=Channel.from_target(place.target),
        sent_at=int(min(comment.written_at, time.time())),
        text=masked(words),
        # The number makes the issue or the PR part of the task's context.
        quote=Quote(message_id=None, author="octo-code", text=about),
    )
    event = Mention(asker=asker, message=message).model_dump(mode="json") | {
        HELD_SECRET: message.text != words
    }
    with worker.db.write() as session:
        if not _is_stored(session, key):
            session.add(Incoming(key=key, via=VIA, event=event))
    return True


def _is_stored(session: Session, key: str) -> bool:
    return session.scalar(select(Incoming.id).where(Incoming.key == key)) is not None


def _is_the_followers(session: Session, place: ForgePlace, comment: Comment) -> bool:
    """Whether the follower has read it, or it is on the PR of a task that can't be spoken of there."""
    same = (
        select(Pull)
        .join(Task)
        .where(Task.repo == place.repo, Pull.number == place.number, Pull.state == "open")
    )
    if not (place.is_pull and (pull := session.scalar(same))):
        return False
    return comment.id in pull.seen or not session.scalar(same.where(at_place(place)))


async def _asker(worker: Worker, repo: Repo, place: ForgePlace, login: str) -> Asker | None:
    """The user with this login, if they may use the repo: by name, or as a member of a group."""
    if not (uid := uid_of(repo, login)):
        return None
    alone, roster = Asker(uid=uid, name=login, place=place.target, via="forge"), worker.roster
    if worker.rights.may_use(alone, repo):
        return alone
    await roster.refresh(*roster.groups, older_than=MEMBERS_SECONDS)
    groups = [group for group, members in roster.members.items() if bare_uid(uid) in members]
    as_members = (alone.model_copy(update={"came_from": f"thread:{group}"}) for group in groups)
    return next((each for each in as_members if worker.rights.may_use(each, repo)), None)
