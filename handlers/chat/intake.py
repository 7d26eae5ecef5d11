"""The one path of every stored event: read, drop what is no person's, authorise, answer."""

import asyncio
import functools
import time
from typing import Literal, cast

import structlog
from cachetools import LRUCache
from sqlalchemy.orm import Session

import prompts
from bot.change.mentions import VIA, Mention
from bot.change.preflight import no_access
from bot.domain.chat import Channel, Click, Identity, Member, Message, Quote, bare_uid
from bot.domain.problems import Problem, Stop
from bot.domain.request import Asker, Request, Said
from bot.octo import MalformedEvent, OctoClient, OctoError, read_click, read_message
from bot.runtime.undelivered import remember_place
from bot.runtime.worker import Worker
from bot.store import inbox, outbox
from bot.store.budget import today
from bot.store.database import despite_outage, is_outage
from bot.store.inbox import HELD_SECRET, StoredEvent, first_start
from bot.store.names import remember_name
from bot.understanding import Kind, Understood, understand
from handlers.chat import doctor
from handlers.chat.people import People, unknown
from handlers.chat.reading_queue import ReadingQueue, Writer
from handlers.chat.router import respond, respond_to_reading
from handlers.chat.turn import Turn

log = structlog.get_logger()

# At the first start, messages older than this are a backlog that nobody waits for any more.
STALE_SECONDS = 300
# How long a message waits for Octo to say who sent it.
LOOKUP_SECONDS = 600
BATCH = 200
START_LENGTH = 2000


class Intake:
    def __init__(self, worker: Worker, octo: OctoClient | None, me: Identity | None) -> None:
        """With no Octo, only mentions on a forge are read."""
        self.worker, self.me, self.people = worker, me, octo and People(octo)
        # The messages that are with the doctor or the dispatcher, and those that wait behind one.
        self._under_way: dict[int, asyncio.Task[None]] = {}
        self._waiting: dict[int, Writer] = {}
        self._reading = ReadingQueue()
        self._counts = LRUCache[tuple[str, int], int](10_000)
        self._doctor_turn = asyncio.Lock()
        with worker.db.write() as session:
            self._stale_before = first_start(session) - STALE_SECONDS

    async def run(self) -> None:
        with self.worker.db.watch(inbox.is_event) as changes:
            try:
                while True:
                    if await self._drain():
                        await changes.wait(0.5 if self._waiting else 5)
                    else:
                        await asyncio.sleep(2)
            finally:
                for task in self._under_way.values():
                    task.cancel()

    async def _drain(self) -> bool:
        """Handle the stored events. False if one has to wait for Octo, with the later ones of its channel."""
        self._waiting = {each: who for each, who in self._waiting.items() if self._reading.holds_up(who)}
        with self.worker.db.read() as session:
            skipped = [*self._under_way, *self._waiting]
            stored = inbox.unhandled(session, skipping=skipped, limit=BATCH)
        messages = [(each, message) for each in stored if (message := self._read(each))]
        held: set[str] = set()
        for incoming, message in sorted(messages, key=lambda pair: (pair[1].sent_at, pair[1].seq)):
            if message.channel.id in held or not (sender := await self._sender(incoming, message)):
                held.add(message.channel.id)
                continue
            writer = _writer(message)
            is_behind = self._reading.holds_up(writer) or writer in self._waiting.values()
            if is_behind and not _is_cancel(message):
                self._waiting[incoming.id] = writer
                continue
            try:
                self._handle(incoming, message, sender)
            except Exception as error:
                if is_outage(error):
                    raise  # The message is not at fault, and is tried again.
                self._give_up(incoming, message.channel.target, error)
            await asyncio.sleep(0)
        return not held

    def _read(self, incoming: StoredEvent) -> Message | None:
        if mention := _mention(incoming):
            return mention.message
        if self.me and (message := self._read_event(incoming, self.me)):
            return message
        with self.worker.db.write() as session:
            inbox.mark_handled(session, incoming.id)
        return None

    def _read_event(self, incoming: StoredEvent, me: Identity) -> Message | None:
        try:
            click = read_click(incoming.event)
            message = self._as_message(incoming, click) if click else read_message(incoming.event, me)
        except MalformedEvent as error:
            log.warning("malformed event", key=incoming.key, error=str(error))
            return None
        return message if message and not message.broadcast and bare_uid(message.sender) != me.uid else None

    def _as_message(self, incoming: StoredEvent, click: Click) -> Message | None:
        """Turn a click into a message that has the button's word and quotes its card."""
        with self.worker.db.read() as session:
            place = outbox.place_of_card(session, click.message_id)
        if not (place and click.data.get("answer") in ("approve", "reject")):
            return None
        return Message(
            id=incoming.key,
            seq=0,
            sender=click.sender,
            channel=Channel.from_target(place),
            sent_at=click.at,
            text=click.data["answer"],
            quote=Quote(message_id=click.message_id, author="", text=""),
        )

    async def _sender(self, incoming: StoredEvent, message: Message) -> Member | None:
        if mention := _mention(incoming):
            return Member(uid=mention.asker.uid, name=mention.asker.name, is_bot=False)
        assert self.people, "an event of Octo's is read only where there is an Octo"
        try:
            return await self.people.sender_of(message)
        except OctoError as error:
            log.warning("sender unknown", uid=message.sender, error=str(error))
            # Someone who is let in by name is no bot, and needn't wait.
            alone = Asker(uid=message.sender, name="", place=f"dm:{message.sender}", via="queue")
            if self.worker.rights.may_talk(alone) or time.time() - incoming.received_at > LOOKUP_SECONDS:
                return unknown(message.sender)
            return None

    def _handle(self, incoming: StoredEvent, message: Message, sender: Member) -> None:
        request = _request(message, sender, cast(Literal["queue", "webhook"], incoming.via))
        if mention := _mention(incoming):
            request = request.model_copy(update={"asker": mention.asker})
        asker = request.asker
        if asker.via == "queue":
            self.worker.roster.saw(asker.group, asker.uid, asker.name)
        with self.worker.db.write() as session:
            if inbox.is_handled(session, incoming.id):
                return  # by a leader before us
            if not sender.is_bot:
                _note_sender(session, incoming, request)
            if sender.is_bot:
                log.info("ignored a bot", uid=message.sender)
            elif not self.worker.rights.may_talk(asker):
                if message.sent_at >= self._stale_before and not mention:
                    text = self._no_access(asker).problem.text(_language(request))
                    outbox.post(session, f"refused:{asker.place}:{asker.uid}:{today()}", asker.place, text)
            elif self._too_fast(message):
                limit = self.worker.config.limits.requests_per_minute
                text = prompts.say("replies.too_fast", _language(request), limit=limit)
                outbox.post(
                    session, f"too-fast:{asker.place}:{asker.uid}:{message.sent_at // 60}", asker.place, text
                )
            elif message.sent_at < self._stale_before:
                text = prompts.say("replies.stale", _language(request))
                outbox.post(session, f"stale:{asker.place}", asker.place, text)
            else:
                turn = Turn(self.worker, session, incoming.key, request, request.quote_id)
                if _is_cancel(message, alone=True):
                    turn.dropped_earlier = self._drop(session, _writer(message))
                if understood := respond(turn):
                    self._answer_later(incoming, _writer(message), turn, understood)
                    return
            inbox.mark_handled(session, incoming.id)

    def _no_access(self, asker: Asker) -> Stop:
        rights = self.worker.rights
        groups = [group for group, members in rights.members.items() if bare_uid(asker.uid) in members]
        there = [asker.model_copy(update={"place": f"thread:{group}"}) for group in groups]
        is_member = not asker.in_shared_place and any(map(rights.may_talk, there))
        return Stop("console.ask_in_group") if is_member else no_access(asker)

    def _too_fast(self, message: Message) -> bool:
        """Apply the rate limit, by when messages were written, so that a backlog counts against nobody."""
        key = (bare_uid(message.sender), message.sent_at // 60)
        self._counts[key] = self._counts.get(key, 0) + 1
        # Whoever floods the bot by mistake must still be able to stop it.
        over = self._counts[key] > self.worker.config.limits.requests_per_minute
        return over and not _is_cancel(message)

    def _drop(self, session: Session, writer: Writer) -> bool:
        """Close this person's messages that the dispatcher has not read yet. True if there were any."""
        dropped = self._reading.drop(writer) + [each for each, who in self._waiting.items() if who == writer]
        inbox.mark_handled(session, *dropped)
        return bool(dropped)

    def _answer_later(
        self, incoming: StoredEvent, writer: Writer, turn: Turn, understood: Understood
    ) -> None:
        async def answer() -> None:
            try:
                if understood.sure:
                    await self._call_doctor(incoming, turn.request, understood)
                else:
                    await self._call_dispatcher(incoming, writer, turn, understood)
            except Exception as error:
                # After an outage it is still in the inbox, and is tried again.
                with despite_outage():
                    if not is_outage(error):
                        self._give_up(incoming, turn.asker.place, error)

        task = self._under_way[incoming.id] = asyncio.create_task(answer())
        task.add_done_callback(lambda _: self._under_way.pop(incoming.id))
        if not understood.sure:
            self._reading.add(writer, incoming.id, task)

    async def _call_doctor(self, incoming: StoredEvent, request: Request, understood: Understood) -> None:
        async with self._doctor_turn:
            report = await doctor.make_report(self.worker, request, understood)
        doctor.post_report(self.worker, incoming.key, request, report, as_json=understood.json)
        with self.worker.db.write() as session:
            inbox.mark_handled(session, incoming.id)

    async def _call_dispatcher(
        self, incoming: StoredEvent, writer: Writer, turn: Turn, understood: Understood
    ) -> None:
        reading = await self._reading.read(writer, incoming.id, incoming.received_at, turn, understood)
        with self.worker.db.write() as session:
            if not inbox.is_handled(session, incoming.id):
                respond_to_reading(turn.within(session), understood, reading)
                inbox.mark_handled(session, incoming.id)

    def _give_up(self, incoming: StoredEvent, place: str, error: Exception) -> None:
        """Answer with an error and close the message, so that it doesn't hold up the others."""
        log.error("message failed", key=incoming.key, exc_info=error)
        with self.worker.db.write() as session:
            text = Problem(code="internal", facts={"kind": type(error).__name__}).text()
            outbox.post(session, f"reply:{incoming.key}", place, text)
            inbox.mark_handled(session, incoming.id)


def _request(message: Message, sender: Member, via: Literal["queue", "webhook"]) -> Request:
    quote = message.quote
    return Request(
        asker=Asker(uid=message.sender, name=sender.name, place=message.channel.target, via=via),
        text=message.text,
        message_id=message.id,
        seq=message.seq,
        sent_at=message.sent_at,
        attachments=message.attachments,
        quote=Said(author=quote.author, text=quote.text) if quote and quote.text else None,
        quote_id=quote.message_id if quote else None,
        unread=message.unread,
    )


def _mention(incoming: StoredEvent) -> Mention | None:
    return Mention.model_validate(incoming.event) if incoming.via == VIA and incoming.event else None


def _note_sender(session: Session, incoming: StoredEvent, request: Request) -> None:
    asker, language = request.asker, _language(request)
    remember_place(session, asker, language)
    remember_name(session, asker)
    if incoming.event.get(HELD_SECRET):
        text = prompts.say("privacy.masked", language, who=asker.address)
        outbox.post(session, f"masked:{incoming.key}", asker.place, text, mention=asker)


def _writer(message: Message) -> Writer:
    return message.channel.target, bare_uid(message.sender)


def _is_cancel(message: Message, *, alone: bool = False) -> bool:
    """Whether it is the bare `cancel`. `alone`: and names no task."""
    read = _read_start(message.text[:START_LENGTH])
    return read.sure and read.kind is Kind.CANCEL and not (alone and read.task)


def _language(request: Request) -> str:
    return _read_start(request.text[:START_LENGTH]).language


@functools.lru_cache(maxsize=1)
def _read_start(text: str) -> Understood:
    """Read the start of a message, without the repos. Several checks ask about the same one."""
    return understand(text, [])
