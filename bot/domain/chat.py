"""Who and where, in Octo's terms."""

import re
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel

DM, GROUP, THREAD = 1, 2, 5
# No type of Octo's: the comments on an issue or a pull request.
FORGE = 0
FORGE_PREFIX = "forge:"
THREAD_SEPARATOR = "____"
# Safe as one segment of a URL path.
PLAIN_ID = re.compile(r"[A-Za-z0-9_-]{1,128}")
UID = re.compile(r"[^\s\x00-\x1f\ud800-\udfff]{1,128}")
_SPACE_PREFIX = re.compile(r"^s[0-9a-f]{32}_")


def bare_uid(uid: str) -> str:
    """Strip the space prefix. For comparing only: replies go to the uid as it came."""
    return _SPACE_PREFIX.sub("", uid)


class ForgePlace(NamedTuple):
    """An issue or a pull request, as a place where people write to the bot. It is as public as its repo."""

    repo: str
    number: int
    is_pull: bool

    @property
    def target(self) -> str:
        return f"{FORGE_PREFIX}{self.repo}:{'pull' if self.is_pull else 'issue'}:{self.number}"

    @classmethod
    def of(cls, target: str | None) -> Self | None:
        found = re.fullmatch(rf"{FORGE_PREFIX}([\w./-]+):(issue|pull):([0-9]{{1,9}})", target or "")
        return cls(found[1], int(found[3]), found[2] == "pull") if found else None


class Channel(BaseModel, frozen=True):
    """A DM (the id is the person's uid), a group, a thread, or a `ForgePlace` (the id is its target)."""

    id: str
    type: int

    @property
    def is_dm(self) -> bool:
        return self.type == DM

    @property
    def is_group(self) -> bool:
        return self.type == GROUP

    @property
    def is_thread(self) -> bool:
        return self.type == THREAD

    @property
    def group(self) -> str | None:
        """The group's number; for a thread, its parent's."""
        return None if self.type in (DM, FORGE) else self.id.partition(THREAD_SEPARATOR)[0]

    @property
    def target(self) -> str:
        if self.type == FORGE:
            return self.id
        return f"dm:{self.id}" if self.is_dm else f"thread:{self.id}"

    @classmethod
    def from_target(cls, target: str) -> Self:
        kind, _, name = target.partition(":")
        if ForgePlace.of(target):
            return cls(id=target, type=FORGE)
        if kind == "dm" and UID.fullmatch(name):
            return cls(id=name, type=DM)
        if kind == "thread" and PLAIN_ID.fullmatch(name):
            group, separator, short_id = name.partition(THREAD_SEPARATOR)
            if not separator:
                return cls(id=name, type=GROUP)
            if group and short_id:
                return cls(id=name, type=THREAD)
        raise ValueError(
            f'{target!r} is not a notify target. Write "dm:<uid>" for a person, '
            'or "thread:<channel id>" for a group or a thread.'
        )


class Identity(BaseModel, frozen=True):
    """The bot's own account."""

    uid: str
    name: str
    owner: str


class Person(BaseModel, frozen=True):
    uid: str
    name: str


class Member(Person, frozen=True):
    is_bot: bool


class Quote(BaseModel, frozen=True):
    """The message replied to, as the sender's client describes it. Octo verifies none of this."""

    message_id: str | None
    author: str
    """The display name, or the uid where there is none."""
    text: str


class Attachment(BaseModel, frozen=True):
    """A file in a message. The sender chose its name and URL, so neither is safe to use as it is."""

    name: str
    url: str
    kind: Literal["image", "file"]


class Message(BaseModel, frozen=True):
    id: str
    seq: int
    sender: str
    channel: Channel
    sent_at: int
    """Unix seconds."""
    text: str
    quote: Quote | None = None
    broadcast: bool = False
    """It reached the bot only through @all-AIs or @everyone."""
    attachments: list[Attachment] = []
    """Its own and the quoted message's."""
    unread: list[str] = []
    """Names or kinds of what came with it and can't be fetched, such as a voice message."""
    mentioned: list[str] = []
    """Of a history entry: the uids that it addresses."""


class Button(BaseModel, frozen=True):
    id: str
    """Octo passes on one click for each card, id and person."""
    title: str
    data: dict[str, str]
    """Comes back in the click. The keys `owner` and `action_type` would route it away from the bot."""


class Click(BaseModel, frozen=True):
    """A press of a card's button. Anyone in the channel can click, so the sender must be authorised."""

    message_id: str
    sender: str
    channel: Channel
    data: dict[str, str]
    at: int
    """Unix seconds."""
