"""Comments on issues and PRs, for GitHub and Gitea, whose APIs for them are nearly the same."""

import asyncio
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Mapping
from typing import ClassVar

from pydantic import AwareDatetime, BaseModel

from bot.forges.calls import create_once
from bot.forges.forge import Comment, Issue, Posted
from bot.forges.posts import MARK, as_query, marker, truncate_issue, with_marker, without_marker, written_at
from bot.forges.rest import RestClient
from bot.forges.rights import Writers

COMMENT_URL = re.compile(r"/(?P<section>issues|pulls?)/(?P<number>\d+)#[^/]*$")


class User(BaseModel):
    id: int
    login: str
    type: str = "User"

    @property
    def is_person(self) -> bool:
        """Whether it is neither an app nor a deleted user. Gitea gives those an id below zero."""
        return self.type == "User" and self.id > 0


class Post(BaseModel):
    """Anything that someone wrote: an issue, a PR, a review or a comment."""

    id: int
    html_url: str
    user: User | None
    body: str | None = None

    @property
    def author(self) -> User:
        return self.user or User(id=-1, login="ghost")

    @property
    def text(self) -> str:
        return self.body or ""


class IssueComment(Post):
    created_at: AwareDatetime
    updated_at: AwareDatetime


class Ticket(Post):
    number: int
    title: str


class Permission(BaseModel):
    permission: str


class IssueComments(ABC):
    """The base of both clients. It reads comments, and posts each text once for its key."""

    body_limit: ClassVar[int]

    def __init__(self, api: RestClient, writers: Writers) -> None:
        self._api, self._writers = api, writers
        self._posting = asyncio.Lock()

    @abstractmethod
    async def login(self) -> str: ...

    @abstractmethod
    def _issue_comments(self, number: int) -> AsyncIterator[IssueComment]:
        """Yield the comments in the conversation of an issue or a PR."""

    async def recent_comments(self, since: float) -> list[Posted]:
        found = []
        async for post in self._api.each(list[IssueComment], "/issues/comments", since=as_query(since)):
            if url := COMMENT_URL.search(post.html_url):
                number, on_pull = int(url["number"]), url["section"] != "issues"
                comment, at = await self._read_issue_comment(post), post.updated_at.timestamp()
                found.append(Posted(comment=comment, number=number, on_pull=on_pull, changed_at=at))
        return found

    async def comment(self, number: int, text: str, *, key: str, on_issue: bool = False) -> None:
        fields = {"body": with_marker(text, key, self.body_limit)}
        await self._post(f"/issues/{number}/comments", fields, key, lambda: self._issue_comments(number))

    async def issue(self, number: int, *, pull: bool = False) -> Issue | None:
        ticket = await self._api.find(Ticket, f"/issues/{number}")
        if ticket is None:
            return None
        comments = [(post.author.login, post.text) async for post in self._issue_comments(number)]
        return truncate_issue(
            Issue(number=number, url=ticket.html_url, title=ticket.title, body=ticket.text, comments=comments)
        )

    async def _post(
        self,
        path: str,
        fields: Mapping[str, object],
        key: str,
        earlier: Callable[[], AsyncIterator[Post]] | None = None,
        **query: str,
    ) -> Post:
        """Create a post, unless ours with this key is among the `earlier` ones, or else those at `path`."""
        api = self._api

        async def find() -> Post | None:
            async for post in earlier() if earlier else api.each(list[Post], path, **query):
                if post.text.startswith(marker(key)) and await self._is_ours(post):
                    return post
            return None

        async with self._posting:
            return await create_once(find, lambda attempt: api.create(Post, path, fields, attempt), api.sleep)

    async def _read_issue_comment(self, post: IssueComment) -> Comment:
        comment = await self._comment("comment", post)
        comment.written_at = written_at(post.created_at, post.updated_at)
        return comment

    async def _comment(self, kind: str, post: Post) -> Comment:
        ours, author = await self._is_ours(post), post.author
        return Comment(
            id=f"{kind}-{post.id}",
            author=author.login,
            body=without_marker(post.text) if ours else post.text,
            trusted=not ours and author.is_person and await self._writers.include(author.login),
            ours=ours,
            robot=author.type == "Bot",
        )

    async def _is_ours(self, post: Post) -> bool:
        # Anyone can type a marker.
        return post.text.startswith(MARK) and post.author.login == await self.login()
