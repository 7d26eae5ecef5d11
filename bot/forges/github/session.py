"""Logged-in calls about one repo."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeVar
from urllib.parse import quote

from bot.forges.calls import paged
from bot.forges.forge import ForgeError
from bot.forges.github.api import Api
from bot.forges.github.login import Installation, Token
from bot.forges.github.shapes import Account, Repo, User

T = TypeVar("T")
Page = TypeVar("Page")

PAGE_SIZE = 100


class Session:
    """Paths are relative to the repo's address in the API."""

    def __init__(self, api: Api, login: Token | Installation, repo: str) -> None:
        self.api = api
        self.login = login
        self._url = f"{api.url}/repos/{repo}"
        self._me: str | None = None

    async def token(self) -> str:
        if isinstance(self.login, Installation):
            return (await self.login.grant()).token
        return self.login.checked()

    async def me(self) -> str:
        """The login under which the bot's posts appear."""
        if isinstance(self.login, Installation):
            return await self.login.author()
        if self._me is None:
            self._me = (await self.api.call(User, "GET", f"{self.api.url}/user", await self.token())).login
        return self._me

    async def account(self) -> Account:
        """The login's own profile. An App has no `/user`."""
        path = f"/users/{quote(await self.me())}" if isinstance(self.login, Installation) else "/user"
        return await self._logged_in(lambda token: self.api.call(Account, "GET", self.api.url + path, token))

    async def repo(self) -> Repo:
        return await self.call(Repo, "GET", "")

    async def call(self, shape: type[T], method: str, path: str, **options: Any) -> T:
        """For requests that are safe to repeat."""
        return await self._logged_in(
            lambda token: self.api.call(shape, method, self._url + path, token, **options)
        )

    async def create(self, shape: type[T], path: str, fields: dict[str, str], attempt: int) -> T:
        """One attempt, for `created_once`."""
        return await self._logged_in(
            lambda token: self.api.attempt(shape, "POST", self._url + path, token, attempt, json=fields)
        )

    async def find(self, shape: type[T], path: str) -> T | None:
        try:
            return await self.call(shape, "GET", path)
        except ForgeError as error:
            if error.kind != "missing":
                raise
        # Losing sight of the whole repo is a 404 too, and must not pass for "no such thing".
        await self.repo()
        return None

    def each(self, shape: type[list[T]], path: str, **query: str) -> AsyncIterator[T]:
        return self.each_within(shape, lambda page: page, path, **query)

    def each_within(
        self, shape: type[Page], items: Callable[[Page], list[T]], path: str, **query: str
    ) -> AsyncIterator[T]:
        """For lists whose pages come wrapped in an object."""

        async def fetch(number: int) -> list[T]:
            params = {**query, "per_page": PAGE_SIZE, "page": number}
            return items(await self.call(shape, "GET", path, params=params))

        return paged(fetch, PAGE_SIZE)

    async def log(self, path: str) -> str:
        return await self.api.log(self._url + path, await self.token())

    async def graphql(self, query: str, **variables: str) -> None:
        request = {"query": query, "variables": variables}
        await self._logged_in(
            lambda token: self.api.call(dict[str, Any], "POST", self.api.graphql_url, token, json=request)
        )

    async def _logged_in(self, action: Callable[[str], Awaitable[T]]) -> T:
        token = await self.token()
        try:
            return await action(token)
        except ForgeError as error:
            if error.kind != "login" or not isinstance(self.login, Installation):
                raise
            self.login.forget(token)
        return await action(await self.token())
