"""Retrying and paging, the same at every forge."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, stop_after_attempt

from bot.forges.forge import ForgeError

T = TypeVar("T")
Sleep = Callable[[float], Awaitable[None]]

ATTEMPTS = 4
MOST_ITEMS = 10_000
LONGEST_WAIT = 120
TIMEOUT = 30


class TransientError(Exception):
    """A failure that may pass. `wait` is the time that the forge asked for, if it did."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


async def with_retries(action: Callable[[int], Awaitable[T]], sleep: Sleep) -> T:
    """Run an action, which is given the attempt's number, until it stops raising TransientError."""
    retrying = AsyncRetrying(
        retry=retry_if_exception_type(TransientError),
        stop=stop_after_attempt(ATTEMPTS),
        wait=_pause,
        sleep=sleep,
        reraise=True,
    )
    try:
        async for attempt in retrying:
            with attempt:
                result = await action(attempt.retry_state.attempt_number)
    except TransientError as error:
        raise ForgeError("unavailable", str(error)) from None
    return result


async def create_once(
    find: Callable[[], Awaitable[T | None]], create: Callable[[int], Awaitable[T]], sleep: Sleep
) -> T:
    """Create something once. Each attempt looks first, since one whose answer was lost may have worked."""

    async def attempt(number: int) -> T:
        found = await find()
        return await create(number) if found is None else found

    return await with_retries(attempt, sleep)


async def paged(fetch: Callable[[int], Awaitable[Sequence[T]]], size: int) -> AsyncIterator[T]:
    """Yield the items of pages 1, 2, ... up to a short one.

    Link headers won't do: a full last page that is answered from the cache hides a new one after it.
    """
    for number in range(1, MOST_ITEMS // size + 1):
        page = await fetch(number)
        for item in page:
            yield item
        if len(page) < size:
            return
    raise ForgeError(
        "refused", f"The forge lists {MOST_ITEMS:,} or more items, too many to read. Look at it there."
    )


def _pause(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    if isinstance(error, TransientError) and error.wait is not None:
        return error.wait
    return 2.0 ** (state.attempt_number - 1)
