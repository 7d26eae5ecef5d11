"""Who may write to a repo, remembered for a few minutes."""

import time
from collections.abc import Awaitable, Callable

from cachetools import TTLCache

KEPT_SECONDS = 300
MOST_USERS = 10_000


class Writers:
    def __init__(
        self, ask: Callable[[str], Awaitable[bool]], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._ask = ask
        self._known: TTLCache[str, bool] = TTLCache(MOST_USERS, KEPT_SECONDS, clock)

    async def include(self, user: str) -> bool:
        if (known := self._known.get(user)) is None:
            known = self._known[user] = await self._ask(user)
        return known
