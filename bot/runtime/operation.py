"""What an operation is, who calls it, and how it refuses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy.orm import Session

from bot.domain.request import Asker, Language
from bot.runtime.worker import Worker

Receipt = dict[str, Any]
# read and run: anyone with access. create: see `may_create`. write: see `may_write`.
# person: no agent or token.
Authority = Literal["read", "run", "create", "write", "person"]


@dataclass(frozen=True)
class Actor:
    asker: Asker
    # Only for a message from Octo's queue, a signed-in console session and the terminal.
    person: bool
    language: Language = "en"
    # Of a chat message, which may arrive late: when it was written, and the message that it quotes.
    sent_at: float | None = None
    quoted_id: str | None = None


class Refusal(Exception):
    """Nothing was done. Codes: invalid, not_found, forbidden, conflict, unavailable and too_large."""

    def __init__(self, code: str, message: str, details: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.code, self.message, self.details = code, message, details or {}

    def as_json(self) -> Receipt:
        return {"ok": False, "error": {"code": self.code, "message": self.message, "details": self.details}}


@dataclass(frozen=True)
class Operation:
    name: str
    about: str
    input: type[BaseModel]
    authority: Authority
    # Given an instance of `input`, once the authority has been checked.
    perform: Callable[[Worker, Session, Actor, Any], Receipt]
    starts_run: bool = False
