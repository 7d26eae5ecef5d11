"""Opening and merging a PR exactly once, although any answer may be lost."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from bot.forges.calls import Sleep, TransientError, with_retries
from bot.forges.forge import ForgeError, PullRequest

Found = TypeVar("Found")
Result = TypeVar("Result")


async def publish_once(
    find: Callable[[], Awaitable[Found | None]],
    create: Callable[[], Awaitable[Result]],
    update: Callable[[Found], Awaitable[Result]],
) -> Result:
    """Open the branch's PR, or update the open one that `find` gives."""
    if (found := await find()) is None:
        try:
            return await create()
        except ForgeError as error:
            # A create whose answer was lost makes its own retry a duplicate, which the forge refuses.
            if error.kind not in ("refused", "unavailable") or (found := await find()) is None:
                raise
    return await update(found)


async def merge_once(
    read: Callable[[], Awaitable[PullRequest]],
    merge: Callable[[], Awaitable[None]],
    commit: str,
    sleep: Sleep,
) -> str:
    """Merge a PR exactly once, and return the merge commit.

    `merge` makes one attempt. Whether it worked is read from the PR, never from its answer.
    """

    async def attempt(_: int) -> PullRequest:
        if (pull := await read()).state == "merged":
            return pull
        if pull.state == "closed":
            raise ForgeError("refused", f"{pull.url} is closed. Reopen it, then try again.")
        try:
            await merge()
        except (ForgeError, TransientError):
            if (pull := await read()).state != "merged":
                raise
            return pull
        if (pull := await read()).state != "merged":
            raise TransientError(
                f"The merge was accepted but is not done yet. Look at {pull.url} in a minute."
            )
        return pull

    pull = await with_retries(attempt, sleep)
    if pull.head != commit or not pull.merge_commit:
        raise ForgeError(
            "refused",
            f"It was already merged at {pull.head[:7]}, not at {commit[:7]}. Check {pull.url}.",
        )
    return pull.merge_commit
