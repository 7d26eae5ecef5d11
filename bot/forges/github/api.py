"""One call to GitHub's API: retries, rate limits, and failures put into words."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError

from bot.forges.calls import TIMEOUT, Sleep, Transient, rate_limited, retried
from bot.forges.checks import fetch_log
from bot.forges.etags import ETagCache, Tagged
from bot.forges.forge import ForgeError

T = TypeVar("T")

HEADERS = {
    "Accept": "application/vnd.github+json",
    "User-Agent": "octo-code",
    "X-GitHub-Api-Version": "2022-11-28",
}


class Detail(BaseModel):
    type: str = ""
    message: str = ""
    field: str = ""
    code: str = ""

    def __str__(self) -> str:
        return self.message or f"{self.field} is {self.code}"


class Problem(BaseModel):
    """The error part of a REST or GraphQL reply."""

    message: str = ""
    errors: list[Detail | str] = []

    @classmethod
    def of(cls, response: httpx.Response) -> "Problem":
        try:
            return cls.model_validate_json(response.content)
        except ValidationError:  # a list of results, or a proxy's error page
            return cls()

    def has(self, error_type: str) -> bool:
        return any(isinstance(error, Detail) and error.type == error_type for error in self.errors)

    def __str__(self) -> str:
        return "; ".join(map(str, self.errors)) or self.message


class Api:
    """Calls made on behalf of one repo, which the error messages name."""

    def __init__(self, http: httpx.AsyncClient, url: str, repo: str, sleep: Sleep) -> None:
        self.url = url.rstrip("/")
        self.graphql_url = self.url.removesuffix("/v3") + "/graphql"
        self._http = http
        self._repo = repo
        self._cache = ETagCache()
        self.sleep = sleep

    async def call(self, shape: type[T], method: str, url: str, token: str, **options: Any) -> T:
        """Send a request that is safe to repeat, and parse the reply."""
        return await retried(lambda n: self.attempt(shape, method, url, token, n, **options), self.sleep)

    async def attempt(
        self, shape: type[T], method: str, url: str, token: str, number: int, **options: Any
    ) -> T:
        """Send a request once. A GET is conditional, because a 304 costs no quota."""
        adapter = TypeAdapter(shape)
        key = f"{shape} {url} {options.get('params')}"
        known = self._cache.get(key) if method == "GET" else None
        headers = _headers(token) | ({"If-None-Match": known.etag} if known else {})
        response = await self._send(method, url, headers, options)
        if known and response.status_code == 304:
            return adapter.validate_json(known.content)
        self._check(response, token, number)
        try:
            reply = adapter.validate_json(response.content)
        except ValidationError:
            raise ForgeError(
                "unavailable", f"{self.url} did not answer like GitHub's API. Check the repo's API address."
            ) from None
        if method == "GET" and (etag := response.headers.get("ETag")):
            # Only the fields that were read: a small part of what GitHub sends.
            self._cache.put(key, Tagged(etag, adapter.dump_json(reply)))
        return reply

    async def log(self, url: str, token: str) -> str:
        return await fetch_log(self._http, url, _headers(token))

    async def _send(
        self, method: str, url: str, headers: dict[str, str], options: Mapping[str, Any]
    ) -> httpx.Response:
        try:
            # httpx drops Authorization when a redirect leaves the origin.
            return await self._http.request(
                method, url, headers=headers, follow_redirects=True, timeout=TIMEOUT, **options
            )
        except httpx.RequestError as error:
            # Only the type: the text can quote a header.
            raise Transient(
                f"GitHub at {self.url} can't be reached ({type(error).__name__}). "
                "Check the address and the network, then try again."
            ) from None

    def _check(self, response: httpx.Response, token: str, attempt: int) -> None:
        status, problem = response.status_code, Problem.of(response)
        if response.is_success and not problem.errors:
            return
        said = str(problem).replace(token, "***")[:300].rstrip(".") or f"HTTP {status}"
        if _is_rate_limited(response, problem):
            wait = _rate_limit_wait(response.headers, attempt)
            until = datetime.fromtimestamp(time.time() + wait, UTC)
            message = f"GitHub's rate limit holds until {until:%Y-%m-%d %H:%M:%S} UTC. Try again after that."
            raise rate_limited(message, wait)
        if response.is_server_error:
            raise Transient(f"GitHub is failing (HTTP {status}). Try again in a few minutes.")
        if status == 401:
            raise ForgeError(
                "login",
                f"GitHub rejected the login for {self._repo} ({said}). "
                "Ask an operator to renew the token, or to check the App's id and key.",
            )
        if status == 403 or problem.has("FORBIDDEN") or problem.has("INSUFFICIENT_SCOPES"):
            raise ForgeError(
                "rights",
                f"GitHub denied the bot on {self._repo} ({said}). "
                "Ask a repo admin to give it write access to Contents, Pull requests and Issues, "
                "and read access to Actions and Commit statuses.",
            )
        if status in (404, 410):
            raise ForgeError(
                "missing",
                f"GitHub shows the bot no repo {self._repo}, or not this part of it. "
                "Check the URL, and that the token covers the repo or the App is installed on it.",
            )
        raise ForgeError(
            "refused", f"GitHub refused a request for {self._repo} ({said}). Fix that, then try again."
        )


def _headers(token: str) -> dict[str, str]:
    return HEADERS | {"Authorization": f"Bearer {token}"}


def _is_rate_limited(response: httpx.Response, problem: Problem) -> bool:
    if response.status_code == 403:
        return (
            "retry-after" in response.headers
            or response.headers.get("x-ratelimit-remaining") == "0"
            or "rate limit" in problem.message.lower()
        )
    return response.status_code == 429 or problem.has("RATE_LIMITED")


def _rate_limit_wait(headers: httpx.Headers, attempt: int) -> float:
    """Seconds to wait, by the order of precedence that GitHub documents."""
    after, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
    if after.isdecimal():
        return int(after)
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 0) + 1
    return 60 * attempt
