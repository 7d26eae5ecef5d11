"""Recognises the plain request, "add/fix/implement X in REPO", which is acknowledged without a model."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from bot.domain.details import PULL_REQUEST
from bot.understanding.allowlist import Allowlist, Token
from bot.understanding.models import Kind
from bot.understanding.prose import QUOTED

FLAGS = re.ASCII | re.IGNORECASE
POLITE = r"(?:(?:hi|hey|please|pls|(?:can|could) (?:you|u)),? |请|麻烦|帮我|帮忙)*"
_REQUEST = re.compile(
    rf"(?:\[?p0[\]:] ?)?{POLITE}(?:(?:add|fix|implement):? "
    # In "fix works now" and "add to cart is broken", the verb is a noun.
    r"(?!(?:is|was|has|did|didn't|doesn't|works|worked|looks|confirmed|to|me|us)\b)(?=\S)"
    r"|(?:[给在为] ?[^,。\n]{1,40}?)?(?:添加|增加|新增|加[个一上]|修复|修一?下|实现)(?![了过]))",
    FLAGS,
)
_QUESTION = re.compile(r"\?|[吗么呢](?:\W|$)|怎么样|什么原因|为什么")
_POLITE_QUESTION = re.compile(r"\b(?:can|could) (?:you|u)\b[^?]*\?[^?]*$", FLAGS)
_REVIEW = re.compile(rf"{POLITE}(?:review|评审) ?(\S+/(?:pulls?|merge_requests)/\d\S*)", FLAGS)
# What a bot with no dispatcher still reads as a question.
_READ_ONLY = re.compile(rf"{POLITE}(?:(?:find out|explain|audit|run the e2e)\b|分析|审计)", FLAGS)
# Work on a pull request that exists is more than a plain request.
_NAMES_PULL = re.compile(
    rf"{PULL_REQUEST.pattern}|(?<!issue )(?<!issue)[#!]\d|/(?:pulls?|merge_requests)/\d", FLAGS
)
_BEFORE_REPO = re.compile(
    r"(?:\b(?:in|to|for|of) (?:the )?|[给在为] ?|^fix |(?:修复(?:一?下)?|修一?下) ?)$", FLAGS
)
# An everyday word is a name only where the phrase ends with it: "in api", but not "in api responses".
_AFTER_REPO = re.compile(rf"$| ?[^\w {QUOTED}-]| (?:repo|and|but|so|on|that|when|please|pls)\b", FLAGS)
_AND = re.compile(r" ?(?:,|,? and|&|[、和与]) ?(?:(?:in|to) )?", FLAGS)


def read_plain_request(prose: str, allowlist: Allowlist, default: str | None) -> dict[str, Any] | None:
    """Give the fields of `Understood` for a plain request. It is `sure` only if its repo is beyond doubt."""
    if (review := _REVIEW.fullmatch(prose)) and len(repos := allowlist.lookup(review[1])) == 1:
        return {"kind": Kind.INSPECT, "repo": repos[0], "sure": True}
    if _READ_ONLY.match(prose) and len(repos := allowlist.named_in(prose)) < 2:
        return {"kind": Kind.INSPECT, "repo": next(iter(repos), default), "sure": False}
    tokens = allowlist.tokens(prose)
    # The repo may come first, as in "shop: add …" and "in shop, add …".
    label = next((each for each in tokens[:2] if each.repos and _is_label(prose, each)), None)
    is_question = _QUESTION.search(prose) and not _POLITE_QUESTION.search(prose)
    if not _REQUEST.match(prose[label.end :].lstrip(":, ") if label else prose):
        return None
    if is_question or _NAMES_PULL.search(prose):
        return None
    named = [token for token in tokens if token.repos]
    placed = [token for token in tokens if token is label or _stands_as_repo(prose, token)]
    if any(token.repos for token in placed):
        # In "add web push to the server repo", the first name is only a word.
        named = [token for token in named if not token.is_word or _AFTER_REPO.match(prose, token.end)]
    repos = tuple(dict.fromkeys(repo for token in named for repo in token.repos))
    ask = {"kind": Kind.CLARIFY, "wanted": Kind.CHANGE, "suggestions": repos, "sure": False}
    if typo := next((each.text for each in placed if not each.repos and allowlist.is_typo(each.text)), None):
        return ask | {"unknown_name": typo, "suggestions": allowlist.nearest(typo), "sure": not named}
    if not named:
        # "In billing-service" may be a repo that the bot doesn't have.
        is_elsewhere = re.search(r"\brepo|仓库|项目", prose, FLAGS) or any(map(_may_be_repo, placed))
        if not default or is_elsewhere:
            return ask
        return {"kind": Kind.CHANGE, "repo": default, "sure": True}
    if not _is_one_place(prose, named, placed) and repos != (default,):
        return ask
    return {"kind": Kind.CHANGE, "repo": repos[0], "also_in": repos[1:], "sure": True}


def _is_label(prose: str, token: Token) -> bool:
    return prose[: token.start].lower() in ("", "in ") and prose[token.end : token.end + 1] in (":", ",")


def _stands_as_repo(prose: str, token: Token) -> bool:
    if "://" in token.text:
        return True
    follows = _BEFORE_REPO.search(prose, max(0, token.start - 12), token.start)
    return bool(follows and (not token.is_word or _AFTER_REPO.match(prose, token.end)))


def _may_be_repo(token: Token) -> bool:
    is_file = "://" not in token.text and re.search(r"\.[a-z]\w{0,4}$", token.text, FLAGS)
    return not is_file and bool(re.search(r"\w[/-]\w", token.text))


def _is_one_place(prose: str, named: Sequence[Token], placed: Sequence[Token]) -> bool:
    """Whether the names say where the work goes: one repo, or several in a row with "and" between them."""
    if any(len(token.repos) > 1 for token in named):
        return False
    if len({token.repos for token in named}) == 1:
        return any(token in placed for token in named)
    joints = [prose[left.end : right.start] for left, right in pairwise(named)]
    ends = not named[-1].is_word or _AFTER_REPO.match(prose, named[-1].end)
    return (
        named[0] in placed and all(map(_AND.fullmatch, joints)) and joints[-1].strip() != "," and bool(ends)
    )
