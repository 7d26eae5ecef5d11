"""One message being answered. All that it causes is written in one transaction."""

from typing import Any

from bot.app.context import CommandContext
from bot.app.operations import execute
from bot.runtime.operation import Actor
from bot.store import outbox
from bot.store.tables import Run


class Turn(CommandContext):
    @property
    def bot_names(self) -> list[str]:
        return ["octo-code", *([self.worker.me.name] if self.worker.me else [])]

    def say(self, text: str, *, mention: bool = False) -> None:
        outbox.post(
            self.session, f"reply:{self.key}", self.asker.place, text, mention=self.asker if mention else None
        )

    def reply(self, name: str, /, *, mention: bool = False, **facts: Any) -> None:
        self.say(self.text(f"replies.{name}", **facts), mention=mention)

    def execute(self, name: str, payload: Any) -> str | None:
        """Run a command as the message's sender, and give its answer."""
        actor = Actor(
            self.asker,
            # The webhook's sender can name any user.
            person=self.asker.via != "webhook",
            language=self.request.language,
            quoted_id=self.quoted_id,
            request=self.request,
            key=self.key,
            own_repo=self.own_repo,
        )
        receipt = execute(self.worker, self.session, actor, name, payload)
        if "runId" in receipt:
            self.run = self.session.get_one(Run, receipt["runId"])
        return receipt.get("text")

    def keep_private(self, *repos: str | None) -> None:
        """Answer by DM if the sender may use one of these repos but this place may not hear of it."""
        if any(name in self.repos and name not in self.repos_here for name in repos):
            moved = {"place": f"dm:{self.asker.uid}", "came_from": self.asker.place}
            self.request = self.request.model_copy(
                update={"asker": self.asker.model_copy(update=moved), "seq": 0}
            )
