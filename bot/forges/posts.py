"""How the bot knows its own posts again, and how much it reads of other people's."""

import hashlib

from bot.forges.forge import Issue
from bot.forges.text import cut

# It leads the text, where no open code fence can reveal it and no quoted reply repeats it.
MARK = "<!-- octo-code:"
SHORTENED = "_The end of this text was cut to fit the forge's limit._\n\n"
ISSUE_BODY = 20_000
ISSUE_COMMENTS = 30
COMMENT_LENGTH = 2_000


def marker(key: str) -> str:
    return f"{MARK}{hashlib.sha256(key.encode()).hexdigest()[:24]} -->"


def marked(text: str, key: str, limit: int) -> str:
    """The text under its key's hidden marker, in at most `limit` characters."""
    lead = marker(key) + "\n"
    if len(lead) + len(text) > limit:
        lead += SHORTENED
        text = cut(text, limit - len(lead))
    return lead + text


def unmarked(text: str) -> str:
    return text.partition("\n")[2] if text.startswith(MARK) else text


def bounded(issue: Issue) -> Issue:
    """Keeps the latest comments, and says in the text where something is left out."""
    comments = [(author, _start(text, COMMENT_LENGTH)) for author, text in issue.comments[-ISSUE_COMMENTS:]]
    body = _start(issue.body, ISSUE_BODY)
    if left_out := len(issue.comments) - len(comments):
        body += f"\n\n[Earlier comments left out: {left_out}]"
    return issue.model_copy(update={"body": body, "comments": comments})


def _start(text: str, limit: int) -> str:
    text = unmarked(text)
    return text if len(text) <= limit else text[:limit] + "\n[The rest is left out]"
