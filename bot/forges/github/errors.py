"""Reading GitHub's failures, which their HTTP status alone doesn't tell."""

import time
from datetime import UTC, datetime

import httpx
from pydantic import BaseModel, ValidationError

from bot.forges.rest import Failure


class ErrorDetail(BaseModel):
    type: str = ""
    message: str = ""
    field: str = ""
    code: str = ""

    def __str__(self) -> str:
        return self.message or f"{self.field} is {self.code}"


class GitHubError(BaseModel):
    """The error part of a REST or GraphQL reply."""

    message: str = ""
    errors: list[ErrorDetail | str] = []


def read_failure(response: httpx.Response, attempt: int) -> Failure | None:
    """Return what went wrong, if anything. GraphQL fails with a 200, and a rate limit can be a 403."""
    try:
        body = GitHubError.model_validate_json(response.content)
    except ValidationError:  # a list of results, or a proxy's error page
        body = GitHubError()
    if response.is_success and not body.errors:
        return None
    status, headers = response.status_code, response.headers
    reason = "; ".join(map(str, body.errors)) or body.message
    types = {error.type for error in body.errors if isinstance(error, ErrorDetail)}
    is_spent = headers.get("x-ratelimit-remaining") == "0"
    hints_at_limit = is_spent or "retry-after" in headers or "rate limit" in body.message.lower()
    if status == 429 or "RATE_LIMITED" in types or (status == 403 and hints_at_limit):
        wait = _rate_limit_wait(headers, attempt)
        until = datetime.fromtimestamp(time.time() + wait, UTC)
        return Failure(429, reason, wait, f"until {until:%Y-%m-%d %H:%M:%S} UTC")
    if response.is_success and types & {"FORBIDDEN", "INSUFFICIENT_SCOPES"}:
        return Failure(403, reason)
    return Failure(404 if status == 410 else status, reason)


def _rate_limit_wait(headers: httpx.Headers, attempt: int) -> float:
    """Seconds to wait, by the order of precedence that GitHub documents."""
    after, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
    if after.isdecimal():
        return int(after)
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 0) + 1
    return 60 * attempt
