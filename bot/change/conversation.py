"""The chat around a message: what was said before it, and the files and pictures that came with it."""

import base64
import io
from collections.abc import Mapping

import imagesize
from sqlalchemy import select

from bot.config import Repo
from bot.config.logs import masked
from bot.domain.access import without_names
from bot.domain.chat import Attachment, Channel, Message
from bot.domain.problems import Problem
from bot.domain.request import Context, Picture, Request, Said
from bot.octo import OctoError
from bot.octo.events import is_for
from bot.runtime.worker import Worker
from bot.store.tables import Outgoing, TaskPicture

HISTORY_MESSAGES = 30
MAX_HISTORY = 40_000
# A thread is about one thing. In a group or a DM, older talk is about something else.
RECENT_SECONDS = 1800
MAX_ATTACHMENTS = 5
MAX_DOCUMENT = 50_000
MAX_DOWNLOAD = 20 * 2**20
MAX_PICTURE = 3 * 2**20
# The model refuses a larger picture, and a small file can unpack to gigabytes in a reader's browser.
MAX_PIXELS_A_SIDE = 8000
PICTURES = {
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"RIFF": "image/webp",
}
# The author of the bot's own answers in a history.
BOT = "octo-code"


def picture_type(content: bytes) -> str | None:
    """The media type of a picture that the model can read."""
    return next((kind for start, kind in PICTURES.items() if content.startswith(start)), None)


def is_usable_picture(content: bytes) -> bool:
    """Whether the model and Octo will take it. Only its header is read."""
    fits = picture_type(content) is not None and len(content) <= MAX_PICTURE
    return fits and all(0 < side <= MAX_PIXELS_A_SIDE for side in imagesize.get(io.BytesIO(content)))


class Conversation:
    """Gathers a request's `context`. What it leaves out is named in `unread` and `remarks`."""

    def __init__(self, worker: Worker, request: Request, hidden: Mapping[str, Repo]) -> None:
        """Messages that name one of the `hidden` repos are left out."""
        self.worker, self.request, self.hidden, self.octo = worker, request, hidden, worker.services.octo
        self.context, self.unread, self.remarks = Context(), list(request.unread), list[Problem]()
        self.with_answers = True

    async def gather(self) -> None:
        with self.worker.db.read() as session:
            stored = select(TaskPicture.content).where(TaskPicture.id.in_(self.request.pictures))
            for content in session.scalars(stored.order_by(TaskPicture.id)):
                self._add_file("picture", content)
        recent = await self._history()
        own = [
            file
            for message in recent
            if message.sender == self.request.asker.uid
            for file in message.attachments
        ]
        attachments = list({each.url: each for each in (*self.request.attachments, *reversed(own))}.values())
        self.unread += [each.name for each in attachments[MAX_ATTACHMENTS:]]
        for attachment in attachments[:MAX_ATTACHMENTS]:
            await self._attachment(attachment)

    def add_document(self, name: str, text: str) -> None:
        if len(text) > MAX_DOCUMENT:
            # A log's cause is at its end, an issue's at its start.
            text = f"{text[: MAX_DOCUMENT // 4]}\n[…]\n{text[-MAX_DOCUMENT * 3 // 4 :]}"
            self.unread.append(f"{name} (the middle)")
        if (clean := masked(text)) != text:
            self.remarks.append(Problem(code="privacy.masked_in", facts={"name": name}))
        self.context.documents.append(Said(author=name, text=clean))

    async def _history(self) -> list[Message]:
        asker, me = self.request.asker, self.worker.me
        if asker.via not in ("queue", "webhook") or not (self.octo and me):
            return []
        channel = Channel.from_target(asker.place)
        try:
            messages = await self.octo.history(channel, before_seq=self.request.seq, limit=HISTORY_MESSAGES)
            members = await self.octo.members(channel.group) if messages and channel.group else []
        except OctoError:
            self.unread.append("chat history")
            return []
        names = {member.uid: member.name for member in members} | {asker.uid: asker.name, me.uid: BOT}
        since = 0 if channel.is_thread else self.request.sent_at - RECENT_SECONDS
        messages = [each for each in messages if each.sent_at >= since]
        # Octo's history still holds what was recalled or edited away, and doesn't say which.
        aside = [
            each
            for each in messages
            if each.sender != me.uid and not is_for(each, me) and each.id != self.request.quote_id
        ]
        if any(channel.is_thread or (each.attachments and each.sender == asker.uid) for each in aside):
            self.remarks.append(Problem(code="privacy.history_left_out"))
        answers = self._answers_among(messages) if self.with_answers else set()
        recent = [
            each
            for each in messages
            if (is_for(each, me) or each.id in answers) and without_names(each.text, self.hidden) == each.text
        ]
        room = MAX_HISTORY
        for message in reversed(recent):
            if room > 0 and message.text:
                author = names.get(message.sender, message.sender)
                self.context.history.insert(0, Said(author=author, text=masked(message.text)[:room]))
                room -= len(message.text)
        if room < 0:
            self.unread.append("chat history (the oldest part)")
        return recent

    def _answers_among(self, messages: list[Message]) -> set[str | None]:
        """Find the bot's answers to messages. What it told of a task comes from that task's record."""
        answers = select(Outgoing.message_id).where(
            Outgoing.message_id.in_([each.id for each in messages]), Outgoing.key.startswith("reply:")
        )
        with self.worker.db.read() as session:
            return set(session.scalars(answers))

    async def _attachment(self, attachment: Attachment) -> None:
        assert self.octo and self.worker.config.octo
        try:
            content = await self.octo.download(
                attachment, limit=MAX_DOWNLOAD, hosts=self.worker.config.octo.file_hosts
            )
        except OctoError:
            self.unread.append(attachment.name)
            return
        self._add_file(attachment.name, content)

    def _add_file(self, name: str, content: bytes) -> None:
        media_type = picture_type(content)
        if media_type and is_usable_picture(content):
            self.context.pictures.append(
                Picture(media_type=media_type, data=base64.b64encode(content).decode())
            )
        elif media_type or b"\0" in content:
            self.unread.append(name)
        else:
            self.add_document(name, content.decode("utf-8-sig", errors="replace"))
