"""Calls to GitLab's or Gitea's API about one repo: retries, paging, and failures put into words."""

import re
from base64 import b64encode
from collections.abc import AsyncIterator
from typing import Any, NamedTuple, TypeVar

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError

from bot.forges.calls import MOST_ITEMS, TIMEOUT, Sleep, Transient, rate_limited, retried
from bot.forges.checks import fetch_log
from bot.forges.forge import ForgeError

T = TypeVar("T")


class Dialect(NamedTuple):
    name: str
    page_size: dict[str, int]
    grants: str
    """What the bot needs there, to end the sentence "Ask a repo admin to give it"."""


class Problem(BaseModel):
    message: str | list[Any] | dict[str, Any] = ""
    error: str = ""
    error_description: str = ""


class Numbered(BaseModel):
    id: int


class Rest:
    """A path is relative to the repo's address in the API, unless it starts with `url`."""

    def __init__(
        self,
        dialect: Dialect,
        url: str,
        home: str,
        repo: str,
        token: str,
        http: httpx.AsyncClient,
        sleep: Sleep,
    ) -> None:
        self.url, self.sleep, self.name = url, sleep, dialect.name
        self._dialect, self._home, self._repo, self._http = dialect, url + home, repo, http
        self._token = token.strip()
        if not re.fullmatch(r"[!-~]+", self._token):
            raise ForgeError(
                "login", f"The {self.name} token is empty or garbled. Ask an operator to set it again."
            )

    def git_config(self, root: str) -> dict[str, str]:
        basic = b64encode(f"oauth2:{self._token}".encode()).decode()
        return {f"http.{root}/.extraHeader": f"Authorization: Basic {basic}", "credential.helper": ""}

    async def call(self, shape: type[T], method: str, path: str, **options: Any) -> T:
        """For requests that are safe to repeat."""
        response = await retried(lambda _: self.attempt(method, path, **options), self.sleep)
        return self.parsed(shape, response)

    async def create(self, shape: type[T], path: str, fields: dict[str, str]) -> T:
        """One attempt, for `created_once`."""
        return self.parsed(shape, await self.attempt("POST", path, json=fields))

    async def find(self, shape: type[T], path: str, **query: str) -> T | None:
        try:
            return await self.call(shape, "GET", path, params=query)
        except ForgeError as error:
            if error.kind != "missing":
                raise
        # Losing sight of the whole repo is a 404 too, and must not pass for "no such thing".
        await self.call(dict[str, Any], "GET", "")
        return None

    async def each(self, shape: type[list[T]], path: str, **query: str) -> AsyncIterator[T]:
        """A short page is no sign of the end: servers cap the size, and hide items after paging."""
        seen = 0

        async def fetch(_: int) -> httpx.Response:
            return await self.attempt(
                "GET", path, params={**query, **self._dialect.page_size, "page": number}
            )

        number = 1
        while seen < MOST_ITEMS:
            response = await retried(fetch, self.sleep)
            # Go writes an empty list as null.
            page = [] if response.content.strip() == b"null" else self.parsed(shape, response)
            for item in page:
                yield item
            seen, number = seen + len(page), number + 1
            total, following = response.headers.get("x-total-count", ""), response.headers.get("x-next-page")
            if not page or following == "" or (total.isdecimal() and seen >= int(total)):
                return
        raise ForgeError(
            "refused", f"{self.name} lists {MOST_ITEMS:,} or more items, too many to read. Look at it there."
        )

    async def log(self, path: str) -> str:
        return await fetch_log(self._http, self._home + path, self._headers())

    async def attempt(self, method: str, path: str, **options: Any) -> httpx.Response:
        url = path if path.startswith(self.url) else self._home + path
        try:
            response = await self._http.request(
                method, url, headers=self._headers(), follow_redirects=True, timeout=TIMEOUT, **options
            )
        except httpx.RequestError as error:
            # Only the type: the text can quote a header.
            raise Transient(
                f"{self.name} at {self.url} can't be reached ({type(error).__name__}). "
                "Check the address and the network, then try again."
            ) from None
        if response.status_code == 405 and "moved projects" in response.text:
            # GitLab redirects only reads from a project's old path. Its id works for everything.
            home = f"{self.url}/projects/{self.parsed(Numbered, await self.attempt('GET', '')).id}"
            if not url.startswith(f"{home}/"):
                self._home = home
                return await self.attempt(method, path, **options)
        if not response.is_success:
            raise self._failure(response)
        return response

    def parsed(self, shape: type[T], response: httpx.Response) -> T:
        try:
            return TypeAdapter(shape).validate_json(response.content)
        except ValidationError:
            raise ForgeError(
                "unavailable", f"{self.url} did not answer like {self.name}'s API. Check the repo's api_url."
            ) from None

    def _headers(self) -> dict[str, str]:
        # httpx drops Authorization when a redirect leaves the origin. It would forward PRIVATE-TOKEN.
        return {"Authorization": f"Bearer {self._token}", "User-Agent": "octo-code"}

    def _failure(self, response: httpx.Response) -> Exception:
        name, repo, status = self.name, self._repo, response.status_code
        said = _said(response).replace(self._token, "***")[:300].rstrip(".") or f"HTTP {status}"
        if status == 429:
            after = response.headers.get("retry-after", "")
            wait = int(after) if after.isdecimal() else 60
            message = f"{name}'s rate limit holds for {wait} more seconds. Try again after that."
            return rate_limited(message, wait)
        if response.is_server_error:
            return Transient(f"{name} is failing (HTTP {status}). Try again in a few minutes.")
        if status == 401:
            return ForgeError(
                "login", f"{name} rejected the login for {repo} ({said}). Ask an operator to renew the token."
            )
        if status == 403:
            return ForgeError(
                "rights",
                f"{name} denied the bot on {repo} ({said}). "
                f"Ask a repo admin to give it {self._dialect.grants}.",
            )
        if status == 404:
            return ForgeError(
                "missing",
                f"{name} shows the bot no repo {repo}, or not this part of it. "
                "Check the repo's url and api_url, and that the bot's user is a member.",
            )
        return ForgeError(
            "refused", f"{name} refused a request for {repo} ({said}). Fix that, then try again."
        )


def _said(response: httpx.Response) -> str:
    try:
        problem = Problem.model_validate_json(response.content)
    except ValidationError:  # a proxy's error page
        return ""
    if isinstance(problem.message, list):
        return "; ".join(map(str, problem.message))
    return str(problem.message) or problem.error_description or problem.error
