"""What GitHub adds to the REST client: App logins, conditional requests and GraphQL."""

from collections.abc import AsyncIterator, Callable
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

import httpx
from cachetools import LRUCache
from pydantic import TypeAdapter

from bot.forges.calls import Sleep, paged
from bot.forges.conversation import User
from bot.forges.forge import ignoring
from bot.forges.github.errors import read_failure
from bot.forges.github.login import App, Installation, Token
from bot.forges.github.shapes import Account, Repo
from bot.forges.rest import Dialect, Failure, RestClient

T = TypeVar("T")
Page = TypeVar("Page")

PAGE_SIZE = 100
CACHE_BYTES = 16 * 2**20
HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
DIALECT = Dialect(
    "GitHub",
    {"per_page": PAGE_SIZE},
    "write access to Contents, Pull requests and Issues, and read access to Actions and Commit statuses",
    if_rejected="Ask an operator to renew the token, or to check the App's id and key.",
    if_missing="Check the URL, and that the token covers the repo or the App is installed on it.",
    if_not_api="Check the repo's API address.",
    git_user="x-access-token",
)


class CachedReply(NamedTuple):
    etag: str
    content: bytes

    def size(self) -> int:
        # The extra is for the key, the tag and Python's own bookkeeping, so empty replies are bounded too.
        return len(self.content) + 1024


class GitHubApi(RestClient):
    """Calls GitHub's API about one repo, as a user or as an App."""

    def __init__(
        self, url: str, repo: str, login: Token | App, http: httpx.AsyncClient, sleep: Sleep
    ) -> None:
        token = login.value if isinstance(login, Token) else ""
        super().__init__(DIALECT, url.rstrip("/"), f"/repos/{repo}", repo, token, http, sleep)
        self.installation = Installation(login, self, repo) if isinstance(login, App) else None
        self._cache = LRUCache[str, CachedReply](CACHE_BYTES, getsizeof=CachedReply.size)
        self._me: str | None = None

    async def token(self) -> str:
        if self.installation:
            return (await self.installation.grant()).token
        return await super().token()

    async def me(self) -> str:
        """Return the login under which the bot's posts appear."""
        if self.installation:
            return await self.installation.author()
        if self._me is None:
            self._me = (await self.call(User, "GET", f"{self.url}/user")).login
        return self._me

    async def account(self) -> Account:
        """Fetch the login's own profile. An App has no `/user`."""
        path = f"/users/{quote(await self.me())}" if self.installation else "/user"
        return await self.call(Account, "GET", self.url + path)

    async def repo(self) -> Repo:
        return await self.call(Repo, "GET", "")

    def each(self, shape: type[list[T]], path: str, **query: str) -> AsyncIterator[T]:
        return self.each_within(shape, lambda page: page, path, **query)

    def each_within(
        self, shape: type[Page], items: Callable[[Page], list[T]], path: str, **query: str
    ) -> AsyncIterator[T]:
        """Yield the items of a list whose pages come wrapped in an object."""

        async def fetch(number: int) -> list[T]:
            params = {**query, **DIALECT.page_size, "page": number}
            return items(await self.call(shape, "GET", path, params=params))

        return paged(fetch, PAGE_SIZE)

    async def graphql(self, query: str, **variables: str) -> None:
        await self.query(dict[str, Any], query, **variables)

    async def query(self, shape: type[T], query: str, **variables: str) -> T:
        """Send a GraphQL request, and parse the whole reply."""
        url = self.url.removesuffix("/v3") + "/graphql"
        return await self.call(shape, "POST", url, json={"query": query, "variables": variables})

    async def send(self, method: str, path: str, *, token: str = "", **options: Any) -> httpx.Response:
        """Send a request, and once more with a new token if the App's was rejected."""
        if token or not self.installation:
            return await super().send(method, path, token=token, **options)
        token = await self.token()
        with ignoring("login"):
            return await super().send(method, path, token=token, **options)
        self.installation.forget(token)
        return await super().send(method, path, **options)

    async def _fetch(self, shape: type[T], method: str, path: str, **options: Any) -> T:
        """Send a request and parse the reply. A GET is conditional, because a 304 costs no quota."""
        key = f"{shape} {path} {options.get('params')}"
        known = self._cache.get(key) if method == "GET" else None
        response = await self.send(method, path, etag=known.etag if known else "", **options)
        if known and response.status_code == 304:
            return TypeAdapter(shape).validate_json(known.content)
        reply = self.parse(shape, response)
        if method == "GET" and (etag := response.headers.get("ETag")):
            # Only the fields that were read: a small part of what GitHub sends.
            cached = CachedReply(etag, TypeAdapter(shape).dump_json(reply))
            if cached.size() <= CACHE_BYTES:
                self._cache[key] = cached
        return reply

    def _headers(self, token: str) -> dict[str, str]:
        return super()._headers(token) | HEADERS

    def _failure(self, response: httpx.Response, attempt: int) -> Failure | None:
        return read_failure(response, attempt)
