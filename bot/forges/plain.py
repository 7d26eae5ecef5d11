"""A git remote with no API around it."""

from collections.abc import Sequence

from bot.forges.forge import Access, PullRequest


class PlainGit:
    """Has no PRs, and leaves logins and push rights to git."""

    def __init__(self, url: str) -> None:
        self.url = url

    async def git_config(self) -> dict[str, str]:
        return {}

    async def access(self) -> Access:
        return Access(public=False, can_push=True)

    async def publish(
        self, *, branch: str, base: str, title: str, body: str, draft: bool
    ) -> PullRequest | None:
        return None

    async def pull_request(self, number: int) -> PullRequest | None:
        return None

    async def request_reviewers(self, number: int, logins: Sequence[str]) -> list[str]:
        return list(logins)
