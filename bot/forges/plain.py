"""A git remote with no API around it."""

from collections.abc import Sequence

from bot.forges.forge import Access, Ci, CiFailure, Comment, ForgeError, Issue, LineNote, Posted, PullRequest
from bot.forges.rules import Author, PushRules

NO_PULLS = "A plain git remote has no pull requests. Work on the branch with git."


class PlainGit:
    """A remote with no API. It has no PRs, and leaves logins and push rights to git."""

    def __init__(self, url: str) -> None:
        self.url = url

    async def git_config(self) -> dict[str, str]:
        return {}

    async def access(self) -> Access:
        return Access(public=False, can_push=True)

    async def author(self) -> Author | None:
        return None

    async def login(self) -> str:
        return ""

    async def rules(self, branch: str) -> PushRules | None:
        return PushRules()

    async def is_protected(self, branch: str) -> bool:
        return False

    async def retarget(self, number: int, base: str) -> None:
        return None

    async def retitle(self, number: int, title: str) -> PullRequest:
        raise ForgeError("refused", NO_PULLS)

    async def set_draft(self, number: int, draft: bool) -> PullRequest:
        raise ForgeError("refused", NO_PULLS)

    async def set_open(self, number: int, is_open: bool) -> PullRequest:
        raise ForgeError("refused", NO_PULLS)

    async def publish(
        self, *, branch: str, base: str, title: str, body: str, draft: bool
    ) -> PullRequest | None:
        return None

    async def pull_request(self, number: int) -> PullRequest | None:
        return None

    async def request_reviewers(self, number: int, logins: Sequence[str]) -> list[str]:
        return list(logins)

    async def open_pulls(self) -> list[PullRequest]:
        return []

    async def feedback(self, number: int) -> list[Comment]:
        return []

    async def recent_comments(self, since: float) -> list[Posted]:
        return []

    async def ci(self, commit: str, *, logs: bool = False) -> Ci:
        return Ci(state="none")

    async def rerun(self, commit: str, failures: Sequence[CiFailure]) -> list[str]:
        return []

    async def comment(self, number: int, text: str, *, key: str, on_issue: bool = False) -> None:
        return None

    async def review(
        self, number: int, commit: str, text: str, notes: Sequence[LineNote], *, key: str
    ) -> None:
        return None

    async def merge(self, number: int, commit: str) -> str:
        raise ForgeError("refused", "A plain git remote has no pull requests. Merge the branch with git.")

    async def is_queued(self, number: int) -> bool:
        return False

    async def open_ticket(self, title: str, body: str, *, key: str) -> str | None:
        return None

    async def issue(self, number: int, *, pull: bool = False) -> Issue | None:
        return None
