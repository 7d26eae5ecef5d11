"""Which failures of the model's server are waited out, and for how long."""

import contextlib
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

MAX_WAIT_SECONDS = 300
MAX_PAUSE_SECONDS = 30
PASSING = (408, 409, 429, 500, 502, 503, 504, 529, *range(520, 525))


def pause_after(status: int, headers: Mapping[str, str], waited: float) -> float | None:
    """The seconds until the next try, after `waited` seconds of failures. None: give up."""
    if status not in PASSING or (headers.get("x-should-retry") == "false" and status != 529):
        return None
    pause = max(_asked(headers.get("retry-after", "")), min(max(waited, 0.5), MAX_PAUSE_SECONDS))
    return pause if waited + pause <= MAX_WAIT_SECONDS else None


def _asked(retry_after: str) -> float:
    if retry_after.replace(".", "", 1).isdecimal():
        return float(retry_after)
    with contextlib.suppress(ValueError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0
