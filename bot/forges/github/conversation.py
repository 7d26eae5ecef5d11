"""What is said on PRs and issues: reading it, and adding to it once."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from typing import Literal
from urllib.parse import quote

from pydantic import BaseModel

from bot.forges.calls import created_once
from bot.forges.forge import Comment, ForgeError, Issue, LineNote, Posted
from bot.forges.github.session import Session
from bot.forges.github.shapes import LineRemark, Post, Remark, Review, Ticket
from bot.forges.posts import (
    HUNK_LINES,
    MARK,
    as_query,
    bounded,
    marked,
    marker,
    place_in,
    unmarked,
    with_notes,
    written_at,
)
from bot.forges.rights import Writers
from bot.forges.text import cut

TITLE_LIMIT = 256
BODY_LIMIT = 65_536
VERDICTS: dict[str, Literal["approved", "changes"]] = {"APPROVED": "approved", "CHANGES_REQUESTED": "changes"}


class Rights(BaseModel):
    permission: str


class Conversation:
    def __init__(self, session: Session, clock: Callable[[], float]) -> None:
        self._session = session
        self._writers = Writers(self._can_write, clock)
        self._posting = asyncio.Lock()

    async def feedback(self, number: int) -> list[Comment]:
        each, pull = self._session.each, f"/pulls/{number}"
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
        async for note in each(list[LineRemark], f"{pull}/comments"):
            review_id = note.pull_request_review_id
            if review_id is None or review_id in standing:
                comment = await self._comment("line", note)
                # A later push takes `line` away. The hunk ends at the line that was meant.
                comment.path, comment.line = note.path, note.line or note.original_line
                comment.hunk = "\n".join(note.diff_hunk.split("\n")[-HUNK_LINES:])
                dated.append((standing[review_id] if review_id else note.created_at, comment))
        async for remark in self._remarks(number):
            dated.append((remark.created_at, await self._remark(remark)))
        return [comment for _, comment in sorted(dated, key=lambda pair: pair[0])]

    async def recent(self, since: float) -> list[Posted]:
        found = []
        async for remark in self._session.each(list[Remark], "/issues/comments", since=as_query(since)):
            if place := place_in(remark.html_url):
                comment, at = await self._remark(remark), remark.updated_at.timestamp()
                found.append(Posted(comment=comment, number=place[0], on_pull=place[1], changed_at=at))
        return found

    async def comment(self, number: int, text: str, key: str) -> None:
        fields = {"body": marked(text, key, BODY_LIMIT)}
        await self._post(f"/issues/{number}/comments", fields, key)

    async def review(self, number: int, commit: str, text: str, notes: Sequence[LineNote], key: str) -> None:
        lines = [
            {
                "path": note.path,
                "line": note.line,
                "side": "RIGHT",
                "body": marked(note.text, key, BODY_LIMIT),
            }
            for note in notes
        ]
        path, fields = f"/pulls/{number}/reviews", {"commit_id": commit, "event": "COMMENT"}
        try:
            await self._post(path, {**fields, "body": marked(text, key, BODY_LIMIT), "comments": lines}, key)
        except ForgeError as error:
            # One line that GitHub's diff lacks, as in a file too large to show, spoils the whole review.
            if not (notes and error.kind == "refused"):
                raise
            await self._post(path, {**fields, "body": marked(with_notes(text, notes), key, BODY_LIMIT)}, key)

    async def open_ticket(self, title: str, body: str, key: str) -> str | None:
        if not (await self._session.repo()).has_issues:
            return None
        fields = {"title": fitted_title(title), "body": marked(body, key, BODY_LIMIT)}
        # Not the search API, whose index lags.
        post = await self._post("/issues", fields, key, state="all", creator=await self._session.me())
        return post.html_url

    async def issue(self, number: int) -> Issue | None:
        ticket = await self._session.find(Ticket, f"/issues/{number}")
        if ticket is None:
            return None
        comments = [(remark.author.login, remark.text) async for remark in self._remarks(number)]
        return bounded(
            Issue(number=number, url=ticket.html_url, title=ticket.title, body=ticket.text, comments=comments)
        )

    def _remarks(self, number: int) -> AsyncIterator[Remark]:
        return self._session.each(list[Remark], f"/issues/{number}/comments")

    async def _post(self, path: str, fields: Mapping[str, object], key: str, **query: str) -> Post:
        session = self._session

        async def find() -> Post | None:
            async for post in session.each(list[Post], path, **query):
                if post.text.startswith(marker(key)) and await self._is_ours(post):
                    return post
            return None

        async with self._posting:
            return await created_once(
                find, lambda attempt: session.create(Post, path, fields, attempt), session.sleep
            )

    async def _remark(self, remark: Remark) -> Comment:
        comment = await self._comment("comment", remark)
        comment.written_at = written_at(remark.created_at, remark.updated_at)
        return comment

    async def _comment(self, kind: str, post: Post) -> Comment:
        ours = await self._is_ours(post)
        return Comment(
            id=f"{kind}-{post.id}",
            author=post.author.login,
            body=unmarked(post.text) if ours else post.text,
            trusted=not ours
            and post.author.type == "User"
            and await self._writers.include(post.author.login),
            ours=ours,
            robot=post.author.type == "Bot",
        )

    async def _is_ours(self, post: Post) -> bool:
        # Anyone can type a marker.
        return post.text.startswith(MARK) and post.author.login == await self._session.me()

    async def _can_write(self, login: str) -> bool:
        rights = await self._session.find(Rights, f"/collaborators/{quote(login)}/permission")
        return rights is not None and rights.permission in ("admin", "write")


def fitted_title(title: str) -> str:
    title = " ".join(title.split())
    return title if len(title) <= TITLE_LIMIT else cut(title, TITLE_LIMIT - 1) + "…"
