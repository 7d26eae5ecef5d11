"""One call to GitHub's API: retries, rate limits, and failures put into words."""

import time
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, stop_after_attempt

from bot.forges.forge import ForgeError

T = TypeVar("T")
Sleep = Callable[[float], Awaitable[None]]

ATTEMPTS = 4
LONGEST_WAIT = 120
TIMEOUT = 30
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


class Transient(Exception):
    """A failure that may pass. `wait` is the time that GitHub asked for, if it did."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class Api:
    """Calls made on behalf of one repo, which the error messages name."""

    def __init__(self, http: httpx.AsyncClient, url: str, repo: str, sleep: Sleep) -> None:
        self.url = url.rstrip("/")
        self.graphql_url = self.url.removesuffix("/v3") + "/graphql"
        self._http = http
        self._repo = repo
        self._sleep = sleep

    async def call(self, shape: type[T], method: str, url: str, token: str, **options: Any) -> T:
        """Send a request that is safe to repeat, and parse the reply."""
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(Transient),
            stop=stop_after_attempt(ATTEMPTS),
            wait=_pause,
            sleep=self._sleep,
            reraise=True,
        )
        try:
            async for attempt in retrying:
                with attempt:
                    response = await self._send(method, url, token, options)
                    self._check(response, token, attempt.retry_state.attempt_number)
        except Transient as error:
            raise ForgeError("unavailable", str(error)) from None
        try:
            return TypeAdapter(shape).validate_json(response.content)
        except ValidationError:
            raise ForgeError(
                "unavailable", f"{self.url} did not answer like GitHub's API. Check the repo's API address."
            ) from None

    async def _send(self, method: str, url: str, token: str, options: Mapping[str, Any]) -> httpx.Response:
        headers = HEADERS | {"Authorization": f"Bearer {token}"}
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
            raise ForgeError("unavailable", message) if wait > LONGEST_WAIT else Transient(message, wait)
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
                "Ask a repo admin to give it write access to Contents and Pull requests.",
            )
        if status == 404:
            raise ForgeError(
                "missing",
                f"GitHub shows the bot no repo {self._repo}, or not this part of it. "
                "Check the URL, and that the token covers the repo or the App is installed on it.",
            )
        raise ForgeError(
            "refused", f"GitHub refused a request for {self._repo} ({said}). Fix that, then try again."
        )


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


def _pause(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    if isinstance(error, Transient) and error.wait is not None:
        return error.wait
    return 2.0 ** (state.attempt_number - 1)
