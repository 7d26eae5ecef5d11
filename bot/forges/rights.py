"""Who may write to a repo, remembered for a few minutes."""

import time
from collections.abc import Awaitable, Callable

KEPT = 300


class Writers:
    def __init__(self, ask: Callable[[str], Awaitable[bool]]) -> None:
        self._ask = ask
        self._known: dict[str, bool] = {}
        self._expires = 0.0

    async def include(self, user: str) -> bool:
        if time.monotonic() >= self._expires:
            self._known, self._expires = {}, time.monotonic() + KEPT
        if (known := self._known.get(user)) is None:
            known = self._known[user] = await self._ask(user)
        return known
