"""What someone asked for, with who, where and the context that came with it."""

from typing import Literal

from pydantic import BaseModel

from bot.domain.chat import Attachment, Channel, ForgePlace

Language = Literal["en", "zh"]


class Asker(BaseModel, frozen=True):
    uid: str
    name: str
    place: str  # a notify target, a `ForgePlace`, or "terminal:<worker>"
    via: Literal["queue", "webhook", "terminal", "forge"]
    came_from: str | None = None  # the place whose access counts, if the answer goes elsewhere

    @property
    def in_shared_place(self) -> bool:
        return self.place.startswith("thread:") or self.on_forge is not None

    @property
    def on_forge(self) -> ForgePlace | None:
        return ForgePlace.of(self.place)

    @property
    def group(self) -> str | None:
        """The group whose access counts."""
        return None if self.via == "terminal" else Channel.from_target(self.came_from or self.place).group

    @property
    def address(self) -> str:
        """How a message for this person starts."""
        return f"@{self.name} " if self.in_shared_place else ""


class Said(BaseModel, frozen=True):
    author: str
    text: str


class Request(BaseModel, frozen=True):
    asker: Asker
    text: str
    language: Language = "en"
    message_id: str | None = None
    seq: int = 0
    quote: Said | None = None
    quote_id: str | None = None
    sent_at: float = 0
    attachments: list[Attachment] = []
    pictures: list[int] = []  # the ids of those that were attached in the console
    generated: bool = False  # a loop made the text, perhaps from a model's
    unread: list[str] = []  # attachments that can't be read at all


class Picture(BaseModel):
    media_type: str
    data: str  # base64


class Context(BaseModel):
    """What the bot gathered around a request."""

    history: list[Said] = []
    documents: list[Said] = []  # linked issues and attached files, by name
    pictures: list[Picture] = []
