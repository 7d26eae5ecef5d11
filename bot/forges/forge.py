"""What every forge offers."""

from collections.abc import Sequence
from typing import Literal, Protocol

from pydantic import BaseModel

ErrorKind = Literal["login", "rights", "missing", "unavailable", "refused"]


class Access(BaseModel):
    public: bool
    can_push: bool


class PullRequest(BaseModel):
    number: int
    url: str
    state: Literal["open", "merged", "closed"]
    draft: bool


class ForgeError(Exception):
    """A call failed for good. The message can be shown to people: it holds no credential."""

    def __init__(self, kind: ErrorKind, message: str) -> None:
        # Pickle rebuilds an exception from its args, and durable workflows pickle errors.
        super().__init__(kind, message)
        self.kind = kind
        self.message = message

    def __str__(self) -> str:
        return self.message


class Forge(Protocol):
    """One repo at its host."""

    url: str
    """What git fetches and pushes."""

    async def git_config(self) -> dict[str, str]:
        """Git settings that carry the credential. They may expire, so ask before each use."""

    async def access(self) -> Access:
        """Who can see the repo, and whether the bot may push to it."""

    async def publish(
        self, *, branch: str, base: str, title: str, body: str, draft: bool
    ) -> PullRequest | None:
        """Open the branch's PR, or update the open one. None where there are no PRs."""

    async def pull_request(self, number: int) -> PullRequest | None:
        """The PR as it is now, or None if the repo has no such PR."""

    async def request_reviewers(self, number: int, logins: Sequence[str]) -> list[str]:
        """Ask for reviews, and return the logins that were refused."""
