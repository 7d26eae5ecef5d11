"""The outbox of a bot that has no Octo. Its messages become notices, which people read in the console."""

import time

from sqlalchemy import or_, select

from bot.domain.chat import FORGE_PREFIX
from bot.runtime.worker import Worker
from bot.store.tables import Outgoing

# In place of the id that Octo would give a message.
UNREAD, DISMISSED = "console:unread", "console:dismissed"
# The keys of messages whose news the console shows anyway: a run's progress, its wait, a change to review,
# and what someone did in the console.
SHOWN_ELSEWHERE = ("progress:", "wait:", "review:", "console:")


async def keep_filing(worker: Worker) -> None:
    """Turn messages into notices as they come, on the leading server."""
    with worker.db.watch(lambda row: isinstance(row, Outgoing) and row.due_at is not None) as changes:
        while True:
            file_notices(worker)
            await changes.wait(2)


def file_notices(worker: Worker) -> None:
    for_octo = or_(Outgoing.target.is_(None), ~Outgoing.target.startswith(FORGE_PREFIX))
    pending = select(Outgoing).where(Outgoing.due_at.is_not(None), for_octo)
    with worker.db.read() as session:
        if not session.scalar(pending.limit(1)):
            return
    with worker.db.write() as session:
        for message in session.scalars(pending):
            is_news = not (message.message_id or message.file_name or message.key.startswith(SHOWN_ELSEWHERE))
            message.message_id = UNREAD if is_news else message.message_id or DISMISSED
            message.sent_at, message.due_at = time.time(), None
