"""What can go wrong, and how Octo's several ways of saying so become one error."""

from typing import Any

import httpx

from bot.domain.problems import Stop

_CODE_PREFIXES = ("err.server.bot_api.", "err.shared.")
# Old servers answer 400 to everything; these texts are all that tells the causes apart.
_OLD_MESSAGES = {
    "not a member of this group": (403, "not_group_member"),
    "not a friend of this user": (403, "not_friend"),
    "app bot only supports direct messages": (403, "app_bot_dm_only"),
    "只能编辑自己发送的消息": (403, "message_edit_forbidden"),
    "thread not found": (404, "thread_not_found"),
    "认证失败": (503, "auth_check_failed"),
    "获取IM Token失败": (503, "im_unavailable"),
    "消息不存在": (404, "message_not_found"),
    "消息尚未投递完成": (409, "message_not_delivered"),
}
_BAD_TOKEN = "无效的bot token"
# Octo stores messages after it answers, so an edit can overtake the send.
_NOT_STORED_YET = {"message_not_found", "message_not_delivered"}

CHECK_TOKEN = "Check the bot token, or get a new one from BotFather."
CHECK_URL = "Check the Octo API URL, which usually ends in /api."
_ADVICE = {
    "not_group_member": "Add the bot to the group.",
    "not_friend": "Ask that person to add the bot as a friend.",
    "app_bot_dm_only": "Use a bf_ token from BotFather.",
    "group_not_found": "Check the group number.",
    "group_disbanded": "Choose another group.",
    "instance_conflict": "Stop the other client that uses this token, or give each its own bot.",
    "no_route": CHECK_URL,
}


class MalformedEvent(ValueError):
    """An event that lacks what a message needs. The text names the field."""


class OctoError(Exception):
    """A failed call. `status` is the real one, not the 400 on the wire, and 0 if nothing answered.

    Old servers report a database fault just as they report a bad token, so there an error is
    both `unauthorised` and `retryable`.
    """

    def __init__(
        self,
        message: str,
        *,
        status: int = 0,
        code: str = "",
        retryable: bool = False,
        retry_after: float | None = None,
        unauthorised: bool = False,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.retryable = retryable
        self.retry_after = retry_after
        self.unauthorised = unauthorised

    @property
    def is_outage(self) -> bool:
        """Whether every call would fail just now, and not only this one."""
        return self.status in (0, 429, 502, 503, 504) or self.unauthorised

    def as_stop(self) -> Stop:
        return Stop("octo_refused") if self.unauthorised else Stop("octo_unreachable", detail=str(self))


def read_failure(route: str, response: httpx.Response, body: Any, token: str) -> OctoError:
    """Explain an answer that was not a success. `body` is its JSON, or None."""
    fields = body if isinstance(body, dict) else {}
    said = " ".join(str(fields.get("msg") or "").replace(token, "[token]").split())[:200]
    status, code = _cause(response.status_code, fields, said)
    code = code.replace(token, "[token]")
    if code == "unexplained" and route == "register" and _BAD_TOKEN in said:
        status = 401
    unauthorised = status == 401
    retryable = (
        status >= 500
        or status in (408, 429)
        or code in {"unexplained", "failed", *_NOT_STORED_YET}
        or (unauthorised and code != "auth_failed")
    )
    advice = "Try again later." if retryable else "Ask Octo's administrator what the server logged."
    advice = CHECK_TOKEN if unauthorised else _ADVICE.get(code, advice)
    wait = response.headers.get("Retry-After", "")
    return OctoError(
        f"Octo refused {route} ({status} {code}{': ' + said if said else ''}). {advice}",
        status=status,
        code=code,
        retryable=retryable,
        retry_after=float(wait) if wait.isdecimal() else None,
        unauthorised=unauthorised,
    )


def _cause(status: int, fields: dict[str, Any], said: str) -> tuple[int, str]:
    envelope = fields.get("error")
    if isinstance(envelope, dict) and isinstance(code := envelope.get("code"), str):
        for prefix in _CODE_PREFIXES:
            code = code.removeprefix(prefix)
        real = envelope.get("http_status")
        return real if isinstance(real, int) else status, code
    for text, cause in _OLD_MESSAGES.items():
        if text in said:
            return cause
    if status == 200:
        return status, "failed"
    if status == 400:
        return status, "unexplained"
    if 300 <= status < 400 or (status in (404, 405) and not fields):
        return status, "no_route"
    return status, "http_error"
