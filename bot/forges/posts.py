"""How the bot knows its own posts again, and how much it reads of other people's."""

import hashlib
import re
from collections.abc import Sequence
from datetime import UTC, datetime

from bot.forges.forge import Issue, LineNote
from bot.forges.text import GAP, cut, sanitize

# It leads the text, where no open code fence can reveal it and no quoted reply repeats it.
MARK = "<!-- octo-code:"
SHORTENED = "_The end of this text was cut to fit the forge's limit._\n\n"
ISSUE_BODY = 20_000
ISSUE_COMMENTS = 30
COMMENT_LENGTH = 2_000
HUNK_LINES = 30
# Gitea counts bytes, and cuts a longer title without a word.
TITLE_BYTES = 250
DRAFT_WORD = re.compile(r"[\[(]?(?:draft|wip)[:\])]", re.IGNORECASE)


def marker(key: str) -> str:
    return f"{MARK}{hashlib.sha256(key.encode()).hexdigest()[:24]} -->"


def with_marker(text: str, key: str, limit: int) -> str:
    """Put the text under its key's hidden marker, in at most `limit` characters."""
    lead = marker(key) + "\n"
    return lead + truncate(text, limit - len(lead))


def truncate(text: str, limit: int) -> str:
    return text if len(text) <= limit else SHORTENED + cut(text, limit - len(SHORTENED))


def format_title(title: str, draft_mark: str = "") -> str:
    """Format a title for forges where its first word makes a draft, so that only `draft_mark` does."""
    title = " ".join(title.split())
    title = draft_mark + (GAP if DRAFT_WORD.match(title) else "") + title
    room = len(title.encode()[:TITLE_BYTES].decode(errors="ignore"))
    return title if room == len(title) else cut(title, room) + "…"


def with_notes(text: str, notes: Sequence[LineNote]) -> str:
    """Add to a review's text the notes that can't be posted on their lines."""
    places = (sanitize(" ".join(f"`{note.path}:{note.line}`".split())) for note in notes)
    return "\n\n".join(
        [text, *(f"{place}\n\n{note.text}" for place, note in zip(places, notes, strict=True))]
    )


def written_at(created: datetime, updated: datetime) -> float | None:
    """When a comment was written, or None if it was edited since. Saving one can itself take a moment."""
    return created.timestamp() if (updated - created).total_seconds() <= 1 else None


def as_query(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def without_marker(text: str) -> str:
    return text.partition("\n")[2] if text.startswith(MARK) else text


def truncate_issue(issue: Issue) -> Issue:
    """Shorten an issue to its start and latest comments, and mark where something is left out."""
    comments = [(author, _start(text, COMMENT_LENGTH)) for author, text in issue.comments[-ISSUE_COMMENTS:]]
    body = _start(issue.body, ISSUE_BODY)
    if left_out := len(issue.comments) - len(comments):
        body += f"\n\n[Earlier comments left out: {left_out}]"
    return issue.model_copy(update={"body": body, "comments": comments})


def _start(text: str, limit: int) -> str:
    text = without_marker(text)
    return text if len(text) <= limit else text[:limit] + "\n[The rest is left out]"
