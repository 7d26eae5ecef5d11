"""Writing to the outbox. A message is stored with the change that it tells of, so neither is lost alone."""

import time

from sqlalchemy import bindparam, select, update
from sqlalchemy.orm import Session

from bot.config.logs import redact
from bot.domain.chat import ForgePlace
from bot.domain.kinds import NO_REPO
from bot.domain.request import Asker
from bot.octo import split_text
from bot.store.tables import Outgoing, Run, Task

EDIT_SECONDS = 2
AFTER = ":arrived"
BY_KEY = select(Outgoing).where(Outgoing.key == bindparam("key"))


def is_terminal(target: str | None) -> bool:
    return target is not None and target.startswith("terminal:")


def is_in_octo(target: str | None) -> bool:
    return not (is_terminal(target) or ForgePlace.of(target))


def place_of(run: Run) -> str | None:
    """Give the place where a run reports: where it was asked, or the task's thread once that is open."""
    place = run.request.asker.place
    # What a task with no repo of its own gives may hold what another place must not hear.
    return run.task.thread if place == run.task.origin or run.task.repo == NO_REPO else place


def post(
    session: Session,
    key: str,
    target: str | None,
    text: str,
    *,
    task: Task | None = None,
    mention: Asker | None = None,
    file_name: str | None = None,
    picture_id: int | None = None,
    wait_id: int | None = None,
) -> None:
    """Send `text` once: a second post with the same key does nothing."""
    if find(session, key):
        return
    text = redact(text)
    for number, part in enumerate(split_text(text) if is_in_octo(target) and not file_name else [text]):
        message = Outgoing(key=f"{key}+{number}" if number else key, target=target, text=part)
        message.task_id, message.file_name, message.wait_id = task.id if task else None, file_name, wait_id
        message.picture_id = picture_id
        message.due_at = None if is_terminal(target) else time.time()
        if mention and not number:
            message.mention_uid, message.mention_name = mention.uid, mention.name
        session.add(message)


def post_after(session: Session, key: str, target: str, text: str, *, mention: Asker) -> None:
    """Send `text` once the message with this key has arrived, and never if it doesn't."""
    post(session, key + AFTER, target, text, mention=mention)
    if (message := find(session, key + AFTER)) and not message.sent_at:
        message.due_at = None


def release_after(session: Session, key: str) -> None:
    if (message := find(session, key + AFTER)) and not message.sent_at:
        message.due_at = time.time()


def revise(session: Session, key: str, target: str | None, text: str, *, task: Task) -> None:
    """Send `text`, or edit it into the message that has this key."""
    if not (message := find(session, key)):
        post(session, key, target, text, task=task)
    elif message.text != (text := redact(text)):
        message.text = text
        if message.due_at is None and message.sent_at:
            message.due_at = message.sent_at + EDIT_SECONDS


def withdraw_buttons(session: Session, wait_id: int) -> None:
    session.execute(
        update(Outgoing).where(Outgoing.wait_id == wait_id, Outgoing.is_card).values(due_at=time.time())
    )


def find(session: Session, key: str) -> Outgoing | None:
    return session.scalar(BY_KEY, {"key": key})


def text_of(session: Session, key: str) -> str | None:
    message = find(session, key)
    return message.text if message else None


def place_of_card(session: Session, message_id: str) -> str | None:
    """Give the place to which the bot sent the card with this id in Octo, if it sent one."""
    return session.scalar(select(Outgoing.target).where(Outgoing.message_id == message_id, Outgoing.is_card))


def has_unsent(session: Session) -> bool:
    """Whether a message is waiting to be sent, other than one that has failed."""
    unsent = select(Outgoing.id).where(Outgoing.due_at.is_not(None), Outgoing.error.is_(None))
    return session.scalar(unsent.limit(1)) is not None
