"""One message being answered. All that it causes is written in one transaction."""

from dataclasses import dataclass
from typing import Any

from bot.app.context import CommandContext
from bot.app.operations import execute_as
from bot.domain.request import Language
from bot.runtime.operation import Caller
from bot.store import outbox


@dataclass
class Turn(CommandContext):
    # This is a `cancel` that has dropped earlier messages, which the dispatcher had not yet read.
    dropped_earlier: bool = False
    # The message was a command, and it was not refused.
    is_done: bool = False

    @property
    def bot_names(self) -> list[str]:
        return ["octo-code", *([self.worker.me.name] if self.worker.me else [])]

    def use_language(self, language: Language) -> None:
        self.request = self.request.model_copy(update={"language": language})

    def say(self, text: str | None, *, mention: bool = False) -> None:
        """Post the answer, if there is one."""
        if text:
            mentioned = self.asker if mention else None
            outbox.post(self.session, f"reply:{self.key}", self.asker.place, text, mention=mentioned)

    def reply(self, name: str, /, *, mention: bool = False, **facts: Any) -> None:
        self.say(self.text(f"replies.{name}", **facts), mention=mention)

    def execute(self, name: str, payload: Any) -> str | None:
        """Run a command as the message's sender, and give its answer."""
        answer = execute_as(self, Caller.CHAT, name, payload)
        self.is_done = True
        return answer

    def keep_private(self, *repos: str | None) -> None:
        """Answer by DM if the sender may use one of these repos but this place may not hear of it."""
        if any(name in self.repos and name not in self.repos_here for name in repos):
            moved = {"place": f"dm:{self.asker.uid}", "came_from": self.asker.place}
            self.request = self.request.model_copy(
                update={"asker": self.asker.model_copy(update=moved), "seq": 0}
            )
