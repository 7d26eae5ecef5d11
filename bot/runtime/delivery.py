"""Sending the outbox to Octo: in order for each place, once, and no faster than Octo allows."""

import asyncio
import functools
import io
import time
from collections.abc import Callable

import imagesize
import structlog
from sqlalchemy import Select, Text, bindparam, cast, func, select, update

from bot.domain.chat import FORGE_PREFIX, Button, Channel, Identity, Person
from bot.octo import OctoClient, OctoError
from bot.runtime.recipients import may_receive
from bot.runtime.undelivered import Undelivered
from bot.runtime.worker import Worker
from bot.store import outbox, passes
from bot.store.tables import Outgoing, Table, Task, TaskPicture
from bot.store.tasks import runs_of

log = structlog.get_logger()

# The stock proxy in front of Octo allows 30 calls a second, in bursts of 60.
CALL_SECONDS, BURST = 0.04, 20
MAX_BACKOFF_SECONDS = 30
GIVE_UP_SECONDS = 7 * 86400
THREAD_TRIES = UPLOAD_TRIES = 3
FILE_AS_TEXT = 14_000
EDIT_TRIES = 50
BUTTONS = (("approve", "Approve 同意"), ("reject", "Reject 驳回"))


class Courier:
    def __init__(self, worker: Worker, octo: OctoClient, me: Identity, leads: Callable[[], bool]) -> None:
        self.worker, self.db, self.octo, self.me, self.leads = worker, worker.db, octo, me, leads
        self._paid_until = 0.0
        # The thread that was opened in the last turn, which needs no look to see that it is open.
        self._new_thread: str | None = None

    async def run(self) -> None:
        with self.db.watch(_is_due) as changes:
            while True:
                if (message := self._next()) and self.leads() and self._claim(message):
                    pause = await self._attempt(message)
                    self._paid_until = max(self._paid_until, time.monotonic()) + CALL_SECONDS
                    await asyncio.sleep(
                        max(pause, self._paid_until - time.monotonic() - BURST * CALL_SECONDS)
                    )
                else:
                    await changes.wait(0.5)

    def _next(self) -> Outgoing | None:
        with self.db.read() as session:
            return session.scalar(_next_due(), {"now": time.time()})

    def _claim(self, message: Outgoing) -> bool:
        """Count a try before it is made. After a crash, the count says that the message may have gone out."""
        with self.db.write() as session:
            row = session.get_one(Outgoing, message.id)
            if unchanged := (row.tries, row.message_id) == (message.tries, message.message_id):
                row.tries += 1
        return unchanged

    async def _attempt(self, message: Outgoing) -> float:
        """Try to send a message. Gives the seconds that Octo asks us to pause."""
        is_new, self._new_thread = message.target == self._new_thread, None
        try:
            if message.target is None:
                await self._open_thread(message)
            elif await self._may_go(message, channel := Channel.from_target(message.target), is_new):
                await self._deliver(message, channel)
        except OctoError as error:
            await self._failed(message, error)
            return error.retry_after or 0
        except ValueError as error:
            # A message that can never be sent must not hold up the others.
            log.error("message unsendable", target=message.target, exc_info=error)
            self._update(message, due_at=None, error=str(error))
        return 0

    async def _may_go(self, message: Outgoing, channel: Channel, is_new: bool) -> bool:
        """Whether the message may be sent.

        If not, the message has been withheld, or moved from a thread that is gone to its group.
        """
        if message.task_id and not await may_receive(self.worker, message.task_id, channel):
            log.info("message withheld", target=message.target)
            self._update(message, due_at=None, error="its reader has no access")
            with self.db.write() as session:
                Undelivered(self.worker, session, message).withheld()
            return False
        if is_new or not channel.is_thread or (message.message_id and not message.error):
            return True
        self._paid_until += CALL_SECONDS
        if await self.octo.thread_is_open(channel):
            return True
        group = f"thread:{channel.group}"
        with self.db.write() as session:
            session.execute(update(Task).where(Task.thread == message.target).values(thread=group))
            row = session.get_one(Outgoing, message.id)
            row.target, row.message_id, row.tries, row.error = group, None, 0, None
            if message.is_card and message.message_id:
                row.due_at = None  # Only its buttons were to be taken away.
        return False

    async def _deliver(self, message: Outgoing, channel: Channel) -> None:
        sent, text = message.message_id, message.text
        # Octo doesn't dedupe, so look for a send whose answer we lost.
        if (
            not sent
            and message.tries
            and (sent := await self.octo.find_sent(channel, self._key(message), self.me))
        ):
            text = ""  # it may have gone out with an earlier text
        elif not self.leads():
            return  # The lead was lost while Octo was asked, and the next leader sends it.
        elif not sent:
            sent = await self._send(message, channel)
        elif message.is_card:
            await self.octo.close_card(channel, sent, text)
        else:
            await self.octo.edit(channel, sent, text)
        with self.db.write() as session:
            row, now = session.get_one(Outgoing, message.id), time.time()
            row.message_id, row.sent_at, row.tries, row.error = sent, now, 0, None
            outdated = row.text != text and row.key.startswith("progress:")
            row.due_at = now + outbox.EDIT_SECONDS if outdated else None
            outbox.release_after(session, row.key)

    async def _send(self, message: Outgoing, channel: Channel) -> str:
        key, uid = self._key(message), message.mention_uid
        mention = Person(uid=uid, name=message.mention_name or "") if uid else None
        if passes.holds_link(message):
            with self.db.write() as session:
                text = passes.fill_link(session, message)
            return await self.octo.send(channel, text, key=key)
        if message.file_name and message.picture_id:
            with self.db.read() as session:
                if not (picture := session.get(TaskPicture, message.picture_id)):
                    raise ValueError("its picture was erased")
            size = imagesize.get(io.BytesIO(picture.content))
            return await self.octo.send_picture(
                channel, message.file_name, picture.content, size, message.text, key=key
            )
        if message.file_name:
            return await self.octo.send_file(channel, message.file_name, message.text.encode(), key=key)
        # A card that was refused once goes as text, which says what to type.
        as_card = bool(message.wait_id) and not message.error and await self.octo.has_cards()
        if as_card != message.is_card:
            self._update(message, is_card=as_card)
        if not as_card:
            return await self.octo.send(channel, message.text, key=key, mention=mention)
        data = {"wait": str(message.wait_id)}
        buttons = [
            Button(id=f"{name}-{message.wait_id}", title=title, data=data | {"answer": name})
            for name, title in BUTTONS
        ]
        return await self.octo.send_card(channel, message.text, buttons, key=key, mention=mention)

    async def _open_thread(self, message: Outgoing) -> None:
        with self.db.read() as session:
            task = session.get_one(Task, message.task_id)
            source = runs_of(session, task.id)[0].request.message_id or ""
        group, name = Channel.from_target(task.origin), f"{task.name} · {task.title}"[:100]
        try:
            thread = await self.octo.find_thread(group.id, name) if message.tries else None
            thread = thread or await self.octo.create_thread(group.id, name, source)
        except OctoError as error:
            if error.is_outage or (error.retryable and message.tries < THREAD_TRIES):
                raise
            thread = None
        with self.db.write() as session:
            target = session.get_one(Task, task.id).thread = (thread or group).target
            held = (Outgoing.task_id == task.id, Outgoing.target.is_(None))
            session.execute(update(Outgoing).where(*held).values(target=target, tries=0))
        self._new_thread = None if message.tries else target

    async def _failed(self, message: Outgoing, error: OctoError) -> None:
        unstored = error.retryable and not error.is_outage and message.tries >= UPLOAD_TRIES - 1
        if message.file_name and message.target and (unstored or error.code.startswith("file_")):
            with self.db.write() as session:
                row = session.get_one(Outgoing, message.id)
                row.due_at, row.error = None, str(error)
                Undelivered(self.worker, session, row).as_text(FILE_AS_TEXT)
            return
        hopeless = time.time() - message.created_at > GIVE_UP_SECONDS or (
            message.message_id and message.tries > EDIT_TRIES
        )
        if (error.retryable or error.unauthorised or error.code.startswith("card_")) and not hopeless:
            log.warning("message delayed", target=message.target, error=str(error))
            backoff = error.retry_after or min(MAX_BACKOFF_SECONDS, 0.5 * 2 ** min(message.tries, 10))
            self._update(message, due_at=time.time() + backoff, error=str(error))
            return
        log.error("message refused", target=message.target, error=str(error))
        await self.worker.roster.refresh(*self.worker.roster.groups, older_than=MAX_BACKOFF_SECONDS)
        with self.db.write() as session:
            row = session.get_one(Outgoing, message.id)
            row.due_at, row.error = None, str(error)
            if row.target:
                Undelivered(self.worker, session, row).refused()

    def _key(self, message: Outgoing) -> str:
        # With the time: run numbers start again in a new database, and the channel remembers the old ones.
        return f"{message.key}@{message.created_at:.3f}"

    def _update(self, message: Outgoing, **values: object) -> None:
        with self.db.write() as session:
            change = update(Outgoing).where(Outgoing.id == message.id).values(**values)
            session.execute(change.execution_options(synchronize_session=False))


def _is_due(row: Table) -> bool:
    """Whether a row is a message to send now. An edit that is due later is found by the regular look."""
    return isinstance(row, Outgoing) and row.due_at is not None and row.due_at <= time.time()


@functools.cache
def _next_due() -> Select[Outgoing]:
    """Select the oldest new message that nothing is ahead of in its place, or else an edit."""
    pending, unsent = Outgoing.due_at.is_not(None), Outgoing.message_id.is_(None)
    place = func.coalesce(Outgoing.target, cast(Outgoing.task_id, Text))
    # File storage can be down by itself, so nothing waits behind a file that has failed.
    aside = Outgoing.file_name.is_not(None) & Outgoing.error.is_not(None) & Outgoing.target.is_not(None)
    firsts = select(func.min(Outgoing.id)).where(pending, unsent, ~aside).group_by(place)
    due = select(Outgoing).where(
        Outgoing.due_at <= bindparam("now"),
        ~unsent | aside | Outgoing.id.in_(firsts),
        ~place.startswith(FORGE_PREFIX),
    )
    return due.order_by(~unsent, Outgoing.id).limit(1)
