"""What an operation is, who calls it, and how it refuses."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy.orm import Session

from bot.config import Repo
from bot.domain.request import Asker, Language, Request
from bot.runtime.worker import Worker

Receipt = dict[str, Any]
# read and run: anyone with access. create and write: the same, but not through the webhook.
# person: no agent or token. operator: the bot's operators.
# Whatever depends on the task or other thing in question is checked by the operation's function.
Right = Literal["read", "run", "create", "write", "person", "operator"]


class Caller(StrEnum):
    CHAT = auto()
    CONSOLE = auto()
    TERMINAL = auto()
    MCP = auto()
    # The model that reads what people write. It acts with the writer's rights.
    DISPATCHER = auto()


PEOPLE = frozenset({Caller.CHAT, Caller.CONSOLE, Caller.TERMINAL})
EVERYONE = frozenset(Caller)
PEOPLE_AND_DISPATCHER = PEOPLE | {Caller.DISPATCHER}


@dataclass(frozen=True)
class Actor:
    """Who calls an operation, and how the call came."""

    asker: Asker
    # Only for a message from Octo's queue, a signed-in console session and the terminal.
    person: bool
    language: Language = "en"
    # Of a chat message, which may arrive late: when it was written, and the message that it quotes.
    sent_at: float | None = None
    quoted_id: str | None = None
    caller: Caller = Caller.CHAT
    # What a run that the call starts is given as its request, with its attachments and its language.
    request: Request | None = None
    # Names the messages that the call posts.
    key: str | None = None
    # `ask --repo`: every request is for this one.
    own_repo: tuple[str, Repo] | None = None


class Refusal(Exception):
    """Raised when an operation refuses and has done nothing.

    Its codes are invalid, not_found, forbidden, conflict, unavailable and too_large.
    """

    def __init__(self, code: str, message: str, details: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.code, self.message, self.details = code, message, details or {}

    def as_json(self) -> Receipt:
        return {"ok": False, "error": {"code": self.code, "message": self.message, "details": self.details}}


@dataclass(frozen=True)
class Words:
    """How a command is said in chat. Each form also works after a slash."""

    en: str
    zh: str
    # A regular expression for other ways to say it.
    also: str | None = None
    # Given the words that were said, tells whether they mean this command just now.
    when: Callable[[Any, str], bool] | None = None
    # The words also open ordinary sentences, so they count only after a slash or before a task's id.
    is_exact: bool = False
    # Where `help` lists it. None leaves it out.
    help_order: int | None = 100


@dataclass(frozen=True)
class Operation:
    name: str
    about: str
    input: type[BaseModel]
    right: Right
    # Given an instance of `input`, once the caller and the right have been checked.
    perform: Callable[[Worker, Session, Actor, Any], Receipt]
    callers: frozenset[Caller] = PEOPLE
    words: Words | None = None
    # Sets a feature's operations apart from others of the same name.
    prefix: str = ""
    # Whether it counts towards the limit on runs a minute.
    starts_run: bool = False
    masks_input: bool = True
    # The text for someone who lacks the right `operator`.
    not_operator: str = "replies.needs_operator"

    @property
    def full_name(self) -> str:
        """Its name in the table, and as an MCP tool."""
        return self.prefix + self.name

    def input_from(self, values: dict[str, Any]) -> BaseModel:
        """Make the input from those of the values that it has a field for."""
        return self.input(**{name: values[name] for name in self.input.model_fields if name in values})
