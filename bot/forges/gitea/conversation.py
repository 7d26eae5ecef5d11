"""What is said on PRs and issues: reading it, and adding to it once."""

from collections.abc import AsyncIterator, Sequence
from functools import partial
from typing import Literal

from bot.forges.conversation import IssueComment, IssueComments, Post, User
from bot.forges.forge import Comment, LineNote
from bot.forges.gitea.shapes import Repo, Review, ReviewComment
from bot.forges.gitea.writers import can_write
from bot.forges.posts import HUNK_LINES, format_title, with_marker
from bot.forges.rest import RestClient
from bot.forges.rights import Writers

# Gitea has no limit of its own.
BODY_LIMIT = 250_000
VERDICTS: dict[str, Literal["approved", "changes"]] = {"APPROVED": "approved", "REQUEST_CHANGES": "changes"}


class GiteaComments(IssueComments):
    """The part of the client that deals with comments, reviews and issues."""

    body_limit = BODY_LIMIT

    def __init__(self, api: RestClient) -> None:
        super().__init__(api, Writers(partial(can_write, api)))
        self._login: str | None = None

    async def feedback(self, number: int) -> list[Comment]:
        path, dated = f"/pulls/{number}/reviews", []
        async for review in self._api.each(list[Review], path):
            if review.dismissed or review.state not in (*VERDICTS, "COMMENT"):
                continue
            when = (review.submitted_at, _position(review))
            if review.text or review.state in VERDICTS:
                comment = await self._comment("review", review)
                comment.verdict = VERDICTS.get(review.state)
                dated.append((when, comment))
            if review.comments_count:
                notes = await self._api.call(list[ReviewComment], "GET", f"{path}/{review.id}/comments")
                for note in sorted(notes, key=lambda note: note.id):
                    comment = await self._comment("line", note)
                    comment.path, comment.line = note.path, note.position or note.original_position or None
                    comment.hunk = "\n".join(note.diff_hunk.split("\n")[-HUNK_LINES:])
                    dated.append((when, comment))
        async for post in self._issue_comments(number):
            dated.append(((post.created_at, _position(post)), await self._read_issue_comment(post)))
        return [comment for _, comment in sorted(dated, key=lambda pair: pair[0])]

    async def review(
        self, number: int, commit: str, text: str, notes: Sequence[LineNote], *, key: str
    ) -> None:
        lines = [
            {"path": note.path, "new_position": note.line, "body": with_marker(note.text, key, BODY_LIMIT)}
            for note in notes
        ]
        fields = {"commit_id": commit, "event": "COMMENT", "body": with_marker(text, key, BODY_LIMIT)}
        await self._post(f"/pulls/{number}/reviews", {**fields, "comments": lines}, key)

    async def open_ticket(self, title: str, body: str, *, key: str) -> str | None:
        repo = await self._api.call(Repo, "GET", "")
        if not repo.has_issues or repo.external_tracker:
            return None
        fields = {"title": format_title(title), "body": with_marker(body, key, BODY_LIMIT)}
        post = await self._post(
            "/issues", fields, key, state="all", type="issues", created_by=await self.login()
        )
        return post.html_url

    async def _issue_comments(self, number: int) -> AsyncIterator[IssueComment]:
        # This list ignores paging.
        for post in await self._api.call(list[IssueComment], "GET", f"/issues/{number}/comments"):
            yield post

    async def login(self) -> str:
        if self._login is None:
            self._login = (await self._api.call(User, "GET", f"{self._api.url}/user")).login
        return self._login


def _position(post: Post) -> int:
    """Find a post's place in the conversation. Comments and reviews share this count, but not their ids."""
    anchor = post.html_url.rpartition("#issuecomment-")[2]
    return int(anchor) if anchor.isdecimal() else 0
