"""The words and phrases that the rules look for. No decisions are made here.

Phrases are regular expressions over normalised, lower-case prose, in which `§` stands for a repo,
`¤` for quoted text or code, and `†` for a task id.
"""

import re

REPO, QUOTED, TASK = "§", "¤", "†"
HAN = "\u3400-\u9fff"


def words(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


def either(*lines: str) -> str:
    """Join alternatives into one group."""
    return f"(?:{'|'.join(lines)})"


def phrases(*lines: str) -> re.Pattern[str]:
    """Compile alternatives. In ASCII mode a Chinese character ends an English word."""
    return re.compile(either(*lines), re.ASCII | re.IGNORECASE)
