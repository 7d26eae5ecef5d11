"""From a commit's checks to one verdict, and from a job's log to the part worth reading."""

import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Literal

import httpx
from pydantic import BaseModel

from bot.forges.calls import TIMEOUT
from bot.forges.forge import Ci, CiFailure

# A running job ends by itself. An awaited check, such as a CLA or a deployment, may never do so.
Result = Literal["passed", "failed", "running", "awaited", "cancelled"]

MOST_FAILURES = 10
LOG_LINES = 150
LOG_LENGTH = 8_000
RAW_LOG_BYTES = 2**20
ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[\x00-\x08\x0b-\x1f\x7f]")


class CiCheck(BaseModel):
    name: str
    url: str
    result: Result
    summary: str = ""
    """What the check says of itself. It stands in where there is no log."""
    job: int | None = None
    run: int | None = None
    """Given in place of `job` when the check is a whole run of several jobs."""
    runner_failed: bool = False


async def summarize_checks(
    checks: Sequence[CiCheck],
    read_log: Callable[[CiCheck], Awaitable[str]] | None,
    unreadable: Sequence[str] = (),
) -> Ci:
    """Give one verdict on a commit's checks. `unreadable` names grants for which some may be missing."""
    results = {check.result for check in checks}
    ci = Ci(
        state="green" if checks else "none",
        passed=[check.name for check in checks if check.result == "passed"],
        unfinished=[check.name for check in checks if check.result not in ("passed", "failed")],
        unreadable=list(unreadable),
    )
    if "failed" in results and "running" not in results:
        ci.state = "red"
        for check in [check for check in checks if check.result == "failed"][:MOST_FAILURES]:
            log = log_tail(await read_log(check) or check.summary) if read_log else ""
            ci.failures.append(
                CiFailure(name=check.name, url=check.url, log=log, runner_failed=check.runner_failed)
            )
    elif results & {"running", "awaited"}:
        ci.state = "pending"
    elif unreadable:
        ci.state = "unknown"
    elif "cancelled" in results:
        ci.state = "stopped"
    return ci


async def fetch_log(http: httpx.AsyncClient, url: str, headers: dict[str, str]) -> str:
    """Download the end of a log of any size. The result is empty if it has expired or can't be had."""
    kept = bytearray()
    try:
        async with http.stream(
            "GET", url, headers=headers, follow_redirects=True, timeout=TIMEOUT
        ) as response:
            if not response.is_success:
                return ""
            async for chunk in response.aiter_bytes():
                kept += chunk
                del kept[:-RAW_LOG_BYTES]
    except httpx.RequestError:
        return ""
    return kept.decode("utf-8-sig", "replace")


def log_tail(log: str) -> str:
    """Give the last lines as a terminal shows them: no colours, and only a progress bar's last frame."""
    lines = [line.rstrip("\r").rpartition("\r")[2] for line in log.rstrip().split("\n")[-LOG_LINES:]]
    return ESCAPES.sub("", "\n".join(lines))[-LOG_LENGTH:]
