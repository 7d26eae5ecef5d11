"""What is said on PRs and issues: reading it, and adding to it once."""

import asyncio
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Literal

from bot.forges.calls import created_once
from bot.forges.forge import Comment, Issue, LineNote, Posted
from bot.forges.gitea.shapes import LineRemark, Post, Remark, Repo, Review, Ticket, User
from bot.forges.gitea.writers import can_write
from bot.forges.posts import (
    HUNK_LINES,
    MARK,
    as_query,
    bounded,
    marked,
    marker,
    place_in,
    titled,
    unmarked,
    written_at,
)
from bot.forges.rest import RestClient
from bot.forges.rights import Writers

# Gitea has no limit of its own.
BODY_LIMIT = 250_000
VERDICTS: dict[str, Literal["approved", "changes"]] = {"APPROVED": "approved", "REQUEST_CHANGES": "changes"}


class Conversation:
    def __init__(self, api: RestClient) -> None:
        self._api = api
        self._writers = Writers(partial(can_write, api))
        self._posting = asyncio.Lock()
        self._login: str | None = None

    async def feedback(self, number: int) -> list[Comment]:
        path, dated = f"/pulls/{number}/reviews", []
        async for review in self._api.each(list[Review], path):
            if review.dismissed or review.state not in (*VERDICTS, "COMMENT"):
                continue
            when = (review.submitted_at, review.place)
            if review.body or review.state in VERDICTS:
                comment = await self._comment("review", review)
                comment.verdict = VERDICTS.get(review.state)
                dated.append((when, comment))
            if review.comments_count:
                notes = await self._api.call(list[LineRemark], "GET", f"{path}/{review.id}/comments")
                for note in sorted(notes, key=lambda note: note.id):
                    comment = await self._comment("line", note)
                    comment.path, comment.line = note.path, note.position or note.original_position or None
                    comment.hunk = "\n".join(note.diff_hunk.split("\n")[-HUNK_LINES:])
                    dated.append((when, comment))
        for remark in await self._remarks(number):
            dated.append(((remark.created_at, remark.place), await self._remark(remark)))
        return [comment for _, comment in sorted(dated, key=lambda pair: pair[0])]

    async def recent(self, since: float) -> list[Posted]:
        found = []
        async for remark in self._api.each(list[Remark], "/issues/comments", since=as_query(since)):
            if place := place_in(remark.html_url):
                comment, at = await self._remark(remark), remark.updated_at.timestamp()
                found.append(Posted(comment=comment, number=place[0], on_pull=place[1], changed_at=at))
        return found

    async def comment(self, number: int, text: str, key: str) -> None:
        path, fields = f"/issues/{number}/comments", {"body": marked(text, key, BODY_LIMIT)}

        async def find() -> Post | None:
            return await self._ours(await self._remarks(number), key)

        async with self._posting:
            await created_once(find, lambda _: self._api.create(Post, path, fields), self._api.sleep)

    async def review(self, number: int, commit: str, text: str, notes: Sequence[LineNote], key: str) -> None:
        api, path = self._api, f"/pulls/{number}/reviews"
        lines = [
            {"path": note.path, "new_position": note.line, "body": marked(note.text, key, BODY_LIMIT)}
            for note in notes
        ]
        fields = {"commit_id": commit, "event": "COMMENT", "body": marked(text, key, BODY_LIMIT)}

        async def find() -> Post | None:
            return await self._ours([post async for post in api.each(list[Post], path)], key)

        async with self._posting:
            await created_once(
                find, lambda _: api.create(Post, path, {**fields, "comments": lines}), api.sleep
            )

    async def open_ticket(self, title: str, body: str, key: str) -> str | None:
        api = self._api
        repo = await api.call(Repo, "GET", "")
        if not repo.has_issues or repo.external_tracker:
            return None
        fields = {"title": titled(title), "body": marked(body, key, BODY_LIMIT)}

        async def find() -> Post | None:
            mine = api.each(list[Post], "/issues", state="all", type="issues", created_by=await self.login())
            return await self._ours([post async for post in mine], key)

        async with self._posting:
            ticket = await created_once(find, lambda _: api.create(Post, "/issues", fields), api.sleep)
        return ticket.html_url

    async def issue(self, number: int) -> Issue | None:
        ticket = await self._api.find(Ticket, f"/issues/{number}")
        if ticket is None:
            return None
        comments = [(remark.author, remark.body) for remark in await self._remarks(number)]
        return bounded(
            Issue(number=number, url=ticket.html_url, title=ticket.title, body=ticket.body, comments=comments)
        )

    async def _remarks(self, number: int) -> list[Remark]:
        # This list ignores paging.
        return await self._api.call(list[Remark], "GET", f"/issues/{number}/comments")

    async def login(self) -> str:
        if self._login is None:
            self._login = (await self._api.call(User, "GET", f"{self._api.url}/user")).login
        return self._login

    async def _ours(self, posts: Iterable[Post], key: str) -> Post | None:
        me = await self.login()
        return next((post for post in posts if post.body.startswith(marker(key)) and post.author == me), None)

    async def _remark(self, remark: Remark) -> Comment:
        comment = await self._comment("comment", remark)
        comment.written_at = written_at(remark.created_at, remark.updated_at)
        return comment

    async def _comment(self, kind: str, post: Post) -> Comment:
        # Anyone can type a marker.
        ours = post.body.startswith(MARK) and post.author == await self.login()
        # Deleted users and the Actions user have ids below zero.
        person = post.user is not None and post.user.id > 0
        return Comment(
            id=f"{kind}-{post.id}",
            author=post.author,
            body=unmarked(post.body) if ours else post.body,
            trusted=person and not ours and await self._writers.include(post.author),
            ours=ours,
        )
