"""Who may write to a repo, remembered for a few minutes."""

import time
from collections.abc import Awaitable, Callable

KEPT = 300


class Writers:
    def __init__(
        self, ask: Callable[[str], Awaitable[bool]], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._ask, self._clock = ask, clock
        self._known: dict[str, bool] = {}
        self._expires = 0.0

    async def include(self, user: str) -> bool:
        if self._clock() >= self._expires:
            self._known, self._expires = {}, self._clock() + KEPT
        if (known := self._known.get(user)) is None:
            known = self._known[user] = await self._ask(user)
        return known
