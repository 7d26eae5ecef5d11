"""A forge in memory for the demo, whose reviewer is never satisfied."""

from collections.abc import Iterable
from pathlib import Path

from bot.forges import Comment, PlainGit, PullRequest
from bot.workspace.git import Git


class DemoForge(PlainGit):
    def __init__(self, url: str, objections: Iterable[str]) -> None:
        super().__init__(url)
        self._objections = iter(objections)
        self._comments: list[Comment] = []
        self._pull: PullRequest | None = None
        self.ticket = ""

    async def publish(self, *, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest:
        head = await Git(Path(self.url))("rev-parse", branch)
        known = {"title": title, "body": body, "branch": branch, "base": base, "head": head, "updated": head}
        self._pull = PullRequest(
            number=1,
            url="demo:pull/1",
            state="open",
            draft=draft,
            author="octo-code",
            merge_commit=None,
            ref=branch,
            **known,
        )
        if objection := next(self._objections, None):
            self._comments.append(
                Comment(id=head, author="reviewer", body=objection, verdict="changes", trusted=True)
            )
        return self._pull

    async def pull_request(self, number: int) -> PullRequest | None:
        return self._pull

    async def open_pulls(self) -> list[PullRequest]:
        return [self._pull] if self._pull else []

    async def feedback(self, number: int) -> list[Comment]:
        return self._comments

    async def open_ticket(self, title: str, body: str, *, key: str) -> str:
        self.ticket = f"# {title}\n\n{body}"
        return "demo:issues/2"
