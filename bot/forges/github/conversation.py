"""What is said on PRs and issues: reading it, and adding to it once."""

from collections.abc import AsyncIterator, Callable, Sequence
from typing import Literal
from urllib.parse import quote

from bot.forges.conversation import IssueComment, IssueComments, Permission
from bot.forges.forge import Comment, ForgeError, LineNote
from bot.forges.github.session import GitHubApi
from bot.forges.github.shapes import Review, ReviewComment
from bot.forges.posts import HUNK_LINES, with_marker, with_notes
from bot.forges.rights import Writers
from bot.forges.text import cut

TITLE_LIMIT = 256
BODY_LIMIT = 65_536
VERDICTS: dict[str, Literal["approved", "changes"]] = {"APPROVED": "approved", "CHANGES_REQUESTED": "changes"}


class GitHubComments(IssueComments):
    """The part of the client that deals with comments, reviews and issues."""

    body_limit = BODY_LIMIT
    _api: GitHubApi

    def __init__(self, api: GitHubApi, clock: Callable[[], float]) -> None:
        super().__init__(api, Writers(self._can_write, clock))

    async def login(self) -> str:
        return await self._api.me()

    async def feedback(self, number: int) -> list[Comment]:
        each, pull = self._api.each, f"/pulls/{number}"
        reviews = [review async for review in each(list[Review], f"{pull}/reviews")]
        standing = {
            review.id: review.submitted_at
            for review in reviews
            if review.submitted_at and review.state not in ("PENDING", "DISMISSED")
        }
        dated = []
        for review in reviews:
            # GitHub wraps even a lone reply on a line in an empty review.
            if review.id in standing and (review.text or review.state in VERDICTS):
                comment = await self._comment("review", review)
                comment.verdict = VERDICTS.get(review.state)
                dated.append((standing[review.id], comment))
        async for note in each(list[ReviewComment], f"{pull}/comments"):
            review_id = note.pull_request_review_id
            if review_id is None or review_id in standing:
                comment = await self._comment("line", note)
                # A later push takes `line` away. The hunk ends at the line that was meant.
                comment.path, comment.line = note.path, note.line or note.original_line
                comment.hunk = "\n".join(note.diff_hunk.split("\n")[-HUNK_LINES:])
                dated.append((standing[review_id] if review_id else note.created_at, comment))
        async for post in self._issue_comments(number):
            dated.append((post.created_at, await self._read_issue_comment(post)))
        return [comment for _, comment in sorted(dated, key=lambda pair: pair[0])]

    async def review(
        self, number: int, commit: str, text: str, notes: Sequence[LineNote], *, key: str
    ) -> None:
        lines = [
            {
                "path": note.path,
                "line": note.line,
                "side": "RIGHT",
                "body": with_marker(note.text, key, BODY_LIMIT),
            }
            for note in notes
        ]
        path, fields = f"/pulls/{number}/reviews", {"commit_id": commit, "event": "COMMENT"}
        try:
            await self._post(
                path, {**fields, "body": with_marker(text, key, BODY_LIMIT), "comments": lines}, key
            )
        except ForgeError as error:
            # One line that GitHub's diff lacks, as in a file too large to show, spoils the whole review.
            if not (notes and error.kind == "refused"):
                raise
            await self._post(
                path, {**fields, "body": with_marker(with_notes(text, notes), key, BODY_LIMIT)}, key
            )

    async def open_ticket(self, title: str, body: str, *, key: str) -> str | None:
        if not (await self._api.repo()).has_issues:
            return None
        fields = {"title": fitted_title(title), "body": with_marker(body, key, BODY_LIMIT)}
        # Not the search API, whose index lags.
        post = await self._post("/issues", fields, key, state="all", creator=await self._api.me())
        return post.html_url

    def _issue_comments(self, number: int) -> AsyncIterator[IssueComment]:
        return self._api.each(list[IssueComment], f"/issues/{number}/comments")

    async def _can_write(self, login: str) -> bool:
        rights = await self._api.find(Permission, f"/collaborators/{quote(login)}/permission")
        return rights is not None and rights.permission in ("admin", "write")


def fitted_title(title: str) -> str:
    title = " ".join(title.split())
    return title if len(title) <= TITLE_LIMIT else cut(title, TITLE_LIMIT - 1) + "…"
