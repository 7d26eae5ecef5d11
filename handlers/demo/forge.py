"""A forge in memory for the demo, over a bare repo. Its reviewer raises the objections that it is given."""

import asyncio
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from bot.forges import Comment, ForgeError, PlainGit, PullRequest
from bot.workspace.git import Git, GitError

COMMITTER = ("-c", "user.name=sample", "-c", "user.email=sample@example.invalid")


class DemoForge(PlainGit):
    def __init__(
        self, url: str, objections: Iterable[str] = (), page_of: Callable[[str, int], str] | None = None
    ) -> None:
        """`page_of` gives a pull request's address from its branch and number."""
        super().__init__(url)
        self._page_of = page_of
        self._objections = iter(objections)
        self._comments = defaultdict[int, list[Comment]](list)
        self._pulls: dict[int, PullRequest] = {}
        self._merging = asyncio.Lock()
        self.ticket = ""

    async def publish(self, *, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest:
        head = await Git(Path(self.url))("rev-parse", branch)
        known = {"title": title, "body": body, "branch": branch, "base": base, "head": head, "updated": head}
        earlier = [each.number for each in await self.open_pulls() if each.branch == branch]
        number = earlier[0] if earlier else len(self._pulls) + 1
        self._pulls[number] = PullRequest(
            number=number,
            url=self._page_of(branch, number) if self._page_of else f"demo:pull/{number}",
            state="open",
            draft=draft,
            author="octo-code",
            merge_commit=None,
            ref=branch,
            **known,
        )
        if objection := next(self._objections, None):
            self._comments[number].append(
                Comment(id=head, author="reviewer", body=objection, verdict="changes", trusted=True)
            )
        return self._pulls[number]

    async def pull_request(self, number: int) -> PullRequest | None:
        if (pull := self._pulls.get(number)) and pull.state == "open":
            pull.head = pull.updated = await Git(Path(self.url))("rev-parse", pull.branch)
        return pull

    async def open_pulls(self) -> list[PullRequest]:
        return [each for each in self._pulls.values() if each.state == "open"]

    async def feedback(self, number: int) -> list[Comment]:
        return self._comments[number]

    async def merge(self, number: int, commit: str) -> str:
        """Merge into the repo's default branch."""
        pull = self._pulls[number]
        async with self._merging:
            with tempfile.TemporaryDirectory() as tree:
                git = Git(Path(self.url), Path(tree))
                await git("reset", "-q", "--hard")
                try:
                    await git(*COMMITTER, "merge", "--no-ff", "-m", f"{pull.title} (#{number})", commit)
                except GitError:
                    await git("reset", "-q", "--hard")
                    raise ForgeError("refused", "It conflicts with its base. Bring it up to date.") from None
                merged = await git("rev-parse", "HEAD")
        pull.state, pull.merge_commit = "merged", merged
        return merged

    async def open_ticket(self, title: str, body: str, *, key: str) -> str:
        self.ticket = f"# {title}\n\n{body}"
        return f"demo:issues/{len(self._pulls) + 1}"
