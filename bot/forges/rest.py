"""The REST client for every forge: retries, paging, and failures put into words."""

import re
from base64 import b64encode
from collections.abc import AsyncIterator, Awaitable, Callable, Container, Mapping
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError

from bot.forges.calls import LONGEST_WAIT, MOST_ITEMS, TIMEOUT, Sleep, TransientError, with_retries
from bot.forges.checks import fetch_log
from bot.forges.forge import ForgeError, ignoring

T = TypeVar("T")


class Dialect(NamedTuple):
    """What sets one forge's API apart, and the advice that its error messages give."""

    name: str
    page_size: dict[str, int]
    grants: str
    """Ends the sentence "Ask a repo admin to give it"."""
    if_rejected: str = "Ask an operator to renew the token."
    if_missing: str = "Check the repo's url and api_url, and that the bot's user is a member."
    if_not_api: str = "Check the repo's api_url."
    git_user: str = "oauth2"


class Failure(NamedTuple):
    """A failed request, with the HTTP status that it amounts to."""

    status: int
    reason: str
    wait: float = 0
    """For a rate limit: its length in seconds, and in words as `lasts`."""
    lasts: str = ""


class ErrorBody(BaseModel):
    message: str | list[Any] | dict[str, Any] = ""
    error: str = ""
    error_description: str = ""

    def __str__(self) -> str:
        if isinstance(self.message, list):
            return "; ".join(map(str, self.message))
        return str(self.message) or self.error_description or self.error


class Branch(BaseModel):
    protected: bool = False


class ProjectId(BaseModel):
    id: int


def checked_token(forge: str, token: str) -> str:
    """Return the token fit for a header. One read from a file often ends in a newline."""
    if not re.fullmatch(r"[!-~]+", token.strip()):
        raise ForgeError("login", f"The {forge} token is empty or garbled. Ask an operator to set it again.")
    return token.strip()


class RestClient:
    """Calls a forge's API about one repo. A path is a whole URL, or is relative to the repo's `home`."""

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
        self.url, self.sleep = url, sleep
        self._dialect, self._home, self._repo = dialect, url + home, repo
        self._token, self._http = token, http

    async def token(self) -> str:
        return checked_token(self._dialect.name, self._token)

    async def git_config(self, root: str) -> dict[str, str]:
        """Return the git settings that log in to the server at `root`."""
        basic = b64encode(f"{self._dialect.git_user}:{await self.token()}".encode()).decode()
        return {f"http.{root}/.extraHeader": f"Authorization: Basic {basic}", "credential.helper": ""}

    async def call(self, shape: type[T], method: str, path: str, **options: Any) -> T:
        """Send a request that is safe to repeat, with retries, and parse the reply."""
        return await with_retries(
            lambda n: self._fetch(shape, method, path, attempt=n, **options), self.sleep
        )

    async def create(self, shape: type[T], path: str, fields: Mapping[str, object], attempt: int = 1) -> T:
        """POST once and parse the reply. `create_once` does the retrying."""
        return await self._fetch(shape, "POST", path, attempt=attempt, json=fields)

    async def find(self, shape: type[T], path: str, **query: str) -> T | None:
        """GET one thing, or return None if the repo has no such thing."""
        with ignoring("missing"):
            return await self.call(shape, "GET", path, params=query or None)
        # Losing sight of the whole repo is a 404 too, and must not pass for "no such thing".
        await self.call(dict[str, Any], "GET", "")
        return None

    async def find_if_allowed(self, shape: type[T], path: str, **query: str | int) -> T | None:
        """GET one thing, or return None if it is missing or the login may not see it."""
        with ignoring("rights", "missing"):
            return await self.call(shape, "GET", path, params=query or None)
        return None

    async def is_protected(self, branches: str, name: str) -> bool:
        """Look a branch up in the list at `branches`. Every forge gives the same field."""
        branch = await self.find_if_allowed(Branch, f"{branches}/{quote(name, safe='')}")
        return branch is not None and branch.protected

    async def each(self, shape: type[list[T]], path: str, **query: str) -> AsyncIterator[T]:
        """Yield the items of every page.

        A short page is no sign of the end: servers cap the size, and hide items after paging.
        """
        seen, number = 0, 1

        async def fetch(_: int) -> httpx.Response:
            return await self.send("GET", path, params={**query, **self._dialect.page_size, "page": number})

        while seen < MOST_ITEMS:
            response = await with_retries(fetch, self.sleep)
            # Go writes an empty list as null.
            page = [] if response.content.strip() == b"null" else self.parse(shape, response)
            for item in page:
                yield item
            seen, number = seen + len(page), number + 1
            total = response.headers.get("x-total-count", "")
            has_all = total.isdecimal() and seen >= int(total)
            if not page or has_all or response.headers.get("x-next-page") == "":
                return
        raise ForgeError(
            "refused",
            f"{self._dialect.name} lists {MOST_ITEMS:,} or more items, too many to read. Look at it there.",
        )

    async def log(self, path: str) -> str:
        """Fetch the end of a job's log."""
        return await fetch_log(self._http, self._home + path, self._headers(await self.token()))

    async def send(
        self, method: str, path: str, *, attempt: int = 1, token: str = "", etag: str = "", **options: Any
    ) -> httpx.Response:
        """Send a request once. Raise TransientError for a failure that may pass, or else ForgeError."""
        url = path if path.startswith(("http://", "https://")) else self._home + path
        token = token or await self.token()
        headers = self._headers(token) | ({"If-None-Match": etag} if etag else {})
        try:
            response = await self._http.request(
                method, url, headers=headers, follow_redirects=True, timeout=TIMEOUT, **options
            )
        except httpx.RequestError as error:
            # Only the type: the text can quote a header.
            raise TransientError(
                f"{self._dialect.name} at {self.url} can't be reached ({type(error).__name__}). "
                "Check the address and the network, then try again."
            ) from None
        if etag and response.status_code == 304:
            return response
        if response.status_code == 405 and "moved projects" in response.text:
            # GitLab redirects only reads from a project's old path. Its id works for everything.
            home = f"{self.url}/projects/{(await self._fetch(ProjectId, 'GET', '')).id}"
            if not url.startswith(f"{home}/"):
                self._home = home
                return await self.send(method, path, **options)
        if failure := self._failure(response, attempt):
            reason = failure.reason.replace(token, "***")[:300].rstrip(".")
            raise self._error(failure, reason or f"HTTP {response.status_code}")
        return response

    def parse(self, shape: type[T], response: httpx.Response) -> T:
        try:
            return TypeAdapter(shape).validate_json(response.content)
        except ValidationError:
            name, advice = self._dialect.name, self._dialect.if_not_api
            raise ForgeError(
                "unavailable", f"{self.url} did not answer like {name}'s API. {advice}"
            ) from None

    async def _fetch(self, shape: type[T], method: str, path: str, **options: Any) -> T:
        return self.parse(shape, await self.send(method, path, **options))

    def _headers(self, token: str) -> dict[str, str]:
        # httpx drops Authorization when a redirect leaves the origin. It would forward PRIVATE-TOKEN.
        return {"Authorization": f"Bearer {token}", "User-Agent": "octo-code"}

    def _failure(self, response: httpx.Response, attempt: int) -> Failure | None:
        if response.is_success:
            return None
        try:
            reason = str(ErrorBody.model_validate_json(response.content))
        except ValidationError:  # a proxy's error page
            reason = ""
        after = response.headers.get("retry-after", "")
        wait = int(after) if after.isdecimal() else 60
        return Failure(response.status_code, reason, wait, f"for {wait} more seconds")

    def _error(self, failure: Failure, reason: str) -> Exception:
        dialect, name, repo = self._dialect, self._dialect.name, self._repo
        match failure.status:
            case 429:
                message = f"{name}'s rate limit holds {failure.lasts}. Try again after that."
                if failure.wait > LONGEST_WAIT:
                    return ForgeError("unavailable", message)
                return TransientError(message, failure.wait)
            case status if status >= 500:
                return TransientError(f"{name} is failing (HTTP {status}). Try again in a few minutes.")
            case 401:
                message = f"{name} rejected the login for {repo} ({reason})."
                return ForgeError("login", f"{message} {dialect.if_rejected}")
            case 403:
                message = f"{name} denied the bot on {repo} ({reason})."
                return ForgeError("rights", f"{message} Ask a repo admin to give it {dialect.grants}.")
            case 404:
                message = f"{name} shows the bot no repo {repo}, or not this part of it."
                return ForgeError("missing", f"{message} {dialect.if_missing}")
            case _:
                message = f"{name} refused a request for {repo} ({reason})."
                return ForgeError("refused", f"{message} Fix that, then try again.")


async def restart(
    api: RestClient, path: str, job: int, failed: Callable[[], Awaitable[Container[int]]]
) -> None:
    """POST to `path` to start a failed job again, once. `failed` lists the jobs that still need it."""

    async def attempt(number: int) -> None:
        if number == 1 or job in await failed():
            await api.send("POST", path, attempt=number)

    await with_retries(attempt, api.sleep)
