"""Which comments on a PR ask the bot for work, and which others explain them."""

import re
from collections.abc import Collection, Sequence

from bot.forges.forge import Comment
from bot.forges.links import MARKDOWN

# A command has a few short arguments at most. "/health returns 500, so fix that" is a sentence.
SLASH_COMMAND = re.compile(
    r"/[a-z][\w-]*(?:[ \t]+[^\s,，。]+){0,3}(?<![.?])|/[a-z][\w-]*(?:\s+[@~]\S+)+", re.I
)
ADDRESSED = re.compile(r"(?:/?cc|fyi|ping|抄送)?[:：]?\s*@\w", re.IGNORECASE)
MENTION = re.compile(r"(?<![a-z0-9])@([\w.-]*\w)", re.IGNORECASE | re.ASCII)
MOST_EARLIER = 10


def is_for_others(comment: Comment, own_names: Collection[str]) -> bool:
    """Whether it holds only slash commands, and paragraphs addressed to someone other than the bot."""
    # A quoted reply repeats other people's words.
    text = "\n".join(line.strip() for line in comment.body.splitlines() if not line.lstrip().startswith(">"))
    if _mentioned(text) & set(map(_bare, own_names)):
        return False
    lines = ("" if SLASH_COMMAND.fullmatch(line) else line for line in text.split("\n"))
    paragraphs = [each.strip() for each in "\n".join(lines).split("\n\n") if each.strip()]
    return bool(text.strip()) and all(ADDRESSED.match(each) for each in paragraphs)


def without_mention(text: str, login: str) -> str | None:
    """Give a comment's own words without "@login". None unless it has that outside quotes and code."""
    mention = re.compile(
        rf"(?<![\w/@.-])@{re.escape(_bare(login))}(?:\[bot\])?(?![\w/-]|\.\w)[,:，：]?", re.I | re.A
    )
    lines = text.replace("\r\n", "\n").split("\n")
    said, is_named = list(lines), False
    for block in MARKDOWN.parse("\n".join(lines)):
        start, end = block.map or (0, 0)
        if block.type == "blockquote_open":
            said[start:end] = [""] * (end - start)
        elif block.type == "inline" and any(said[start:end]):
            spans = block.children or []
            is_named |= any(span.type == "text" and mention.search(span.content) for span in spans)
    return mention.sub("", "\n".join(said)).strip() if is_named else None


def thread_of(comment: Comment, comments: Sequence[Comment]) -> list[Comment]:
    """List the earlier comments that this one may refer to, oldest first.

    Strangers are heard only where it answers them: on the same line, or by their @name.
    """
    earlier = [each for each in comments[: comments.index(comment)] if each.body.strip()]
    if comment.path:
        related = [each for each in earlier if (each.path, each.line) == (comment.path, comment.line)]
    else:
        named = _mentioned(comment.body)
        related = [
            each for each in earlier if each.trusted or each.robot or each.ours or _bare(each.author) in named
        ]
    return related[-MOST_EARLIER:]


def _mentioned(text: str) -> set[str]:
    return set(map(_bare, MENTION.findall(text)))


def _bare(login: str) -> str:
    return login.lower().removesuffix("[bot]")
