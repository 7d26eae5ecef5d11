"""What someone asked for, with who, where and the context that came with it."""

from typing import Literal

from pydantic import BaseModel

Language = Literal["en", "zh"]


class Asker(BaseModel, frozen=True):
    uid: str
    name: str
    place: str  # a notify target, or "terminal:<worker>"
    via: Literal["queue", "webhook", "terminal"]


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
    unread: list[str] = []  # attachments that could not be read
