"""Who a sender is. Events carry neither a name nor whether it is a bot."""

import time

from bot.domain.chat import Member, Message, bare_uid
from bot.octo import OctoClient, OctoError

FRESH_SECONDS = 600
MAX_NAME = 60


class People:
    def __init__(self, octo: OctoClient) -> None:
        self._octo = octo
        self._known: dict[str, tuple[Member, float]] = {}

    async def sender_of(self, message: Message) -> Member:
        """Raises OctoError if Octo has to be asked and can't answer just now."""
        uid = bare_uid(message.sender)
        if uid.endswith("_bot") or uid.startswith("iwh_"):
            return Member(uid=uid, name=uid, is_bot=True)
        if uid not in self._known or time.monotonic() - self._known[uid][1] > FRESH_SECONDS:
            try:
                self._known |= {
                    bare_uid(each.uid): (each, time.monotonic()) for each in await self._ask(message)
                }
            except OctoError as error:
                if uid not in self._known and error.retryable:
                    raise
        member = self._known[uid][0] if uid in self._known else unknown(uid)
        return member.model_copy(update={"name": " ".join(member.name.split())[:MAX_NAME] or uid})

    async def _ask(self, message: Message) -> list[Member]:
        if group := message.channel.group:
            return await self._octo.members(group)
        uid = bare_uid(message.sender)
        is_bot = uid in self._known and self._known[uid][0].is_bot
        return [Member(uid=uid, name=await self._octo.user_name(uid) or uid, is_bot=is_bot)]


def unknown(uid: str) -> Member:
    return Member(uid=uid, name=uid, is_bot=False)
