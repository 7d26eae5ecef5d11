"""Finds the repos that a message names, and chooses the one that it is about."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum, auto
from itertools import pairwise
from typing import NamedTuple

from bot.understanding.allowlist import TOKEN, Allowlist, is_plain
from bot.understanding.models import Doubt
from bot.understanding.vocabulary import REPO, places

_CONTEXT = 60
_AND = re.compile(r"\band\b|[&+和与及、]", re.IGNORECASE)
_OR = re.compile(r"\bor\b|或|还是", re.IGNORECASE)


class Weight(IntEnum):
    """How surely a name is where the work goes."""

    NONE = auto()
    HINT = auto()  # loses to the default repo
    WORD = auto()  # an everyday word where a name would stand
    BARE = auto()
    NEAR = auto()
    IN = auto()
    LABEL = auto()


class Mention(NamedTuple):
    start: int
    end: int
    name: str
    repos: tuple[str, ...]
    """Empty for a name outside the allowlist; several for a shared alias."""
    weight: Weight
    excluded: bool


class Choice(NamedTuple):
    repo: str | None = None
    doubt: Doubt | None = None
    unknown_name: str | None = None
    suggestions: tuple[str, ...] = ()
    also_in: tuple[str, ...] = ()


def find_mentions(prose: str, allowlist: Allowlist) -> list[Mention]:
    mentions: list[Mention] = []
    for start, end in _spans(prose, allowlist):
        name, after = prose[start:end], prose[end : end + _CONTEXT]
        before = prose[max(0, start - _CONTEXT) : start]
        repos = allowlist.lookup(name)
        if not repos and mentions and places.ENDS_HEADING.fullmatch(prose[mentions[-1].end : start]):
            continue  # "api repo: bump Go" names no repo called "bump"
        if repos or _is_unknown_repo(name, before, after, allowlist):
            excluded = bool(places.EXCLUDED_BEFORE.search(before) or places.EXCLUDED_AFTER.match(after))
            mentions.append(Mention(start, end, name, repos, _weigh(name, before, after), excluded))
    # "In A and B" weighs both alike.
    for index, (left, right) in enumerate(pairwise(mentions)):
        if (
            places.JOINED.fullmatch(prose[left.end : right.start])
            and prose[left.end : right.start].strip() != ","
        ):
            weight = max(mentions[index].weight, right.weight)
            mentions[index] = mentions[index]._replace(weight=weight)
            mentions[index + 1] = right._replace(weight=weight, excluded=right.excluded or left.excluded)
    return mentions


def mask_mentions(prose: str, mentions: Sequence[Mention]) -> str:
    """Put a mark in place of each name, so that a repo called "review" or "fix-it" asks for nothing."""
    for mention in reversed(mentions):
        if mention.weight > Weight.NONE:
            mark = f"{REPO} pr" if places.PULL_REQUEST.search(mention.name) else REPO
            prose = prose[: mention.start] + mark + prose[mention.end :]
    return prose


def choose(mentions: Sequence[Mention], allowlist: Allowlist, default: str | None) -> Choice:
    excluded = {repo for mention in mentions if mention.excluded for repo in mention.repos}
    wanted = [mention for mention in mentions if not mention.excluded]
    default = default if default in allowlist.names and default not in excluded else None
    floor = Weight.WORD if default else Weight.HINT
    top = max([floor, *(mention.weight for mention in wanted)])
    best = [mention for mention in wanted if mention.weight == top]
    if unknown := next((mention.name for mention in best if not mention.repos), None):
        return Choice(doubt="unknown", unknown_name=unknown, suggestions=allowlist.nearest(unknown))
    repos = _repos_of(best)
    if len(repos) > 1:
        return Choice(doubt="ambiguous", suggestions=repos)
    if repos or default:
        return Choice(repos[0] if repos else default)
    others = tuple(name for name in allowlist.names if name not in excluded)
    return Choice(doubt="missing", suggestions=_repos_of(wanted) or others[:5])


def choose_all(prose: str, mentions: Sequence[Mention], doubt: Choice) -> Choice:
    """Pick the repos to work on: all that weigh alike if an "and" joins them, and there is no "or"."""
    named = [each for each in mentions if not each.excluded and set(each.repos) & set(doubt.suggestions)]
    between = [prose[left.end : right.start] for left, right in pairwise(named)]
    joined = any(_AND.search(text) for text in between) and not any(_OR.search(text) for text in between)
    if doubt.doubt == "ambiguous" and joined and all(len(each.repos) == 1 for each in named):
        return Choice(doubt.suggestions[0], also_in=doubt.suggestions[1:])
    return doubt


def _repos_of(mentions: Sequence[Mention]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(repo for mention in mentions for repo in mention.repos))


def _spans(prose: str, allowlist: Allowlist) -> Iterator[tuple[int, int]]:
    """Whole tokens only, so that "octo-webhooks" and "--server" hold no shorter name."""
    for found in re.finditer("|".join([*allowlist.phrases, TOKEN]), prose, re.ASCII | re.IGNORECASE):
        yield found.start(), found.start() + len(found[0].rstrip(".:-~") or found[0])


def _weigh(name: str, before: str, after: str) -> Weight:
    opens = not before.rpartition("\n")[2].strip(" [【#*-")
    if places.LABEL_BEFORE.search(before) or (opens and places.HEADING_AFTER.match(after)):
        return Weight.LABEL
    plain = is_plain(name)
    if places.ASIDE_BEFORE.search(before) or places.ASIDE_AFTER.match(after):
        return Weight.NONE if plain else Weight.HINT
    if places.REPO_AFTER.match(after) or places.REPO_BEFORE.search(before):
        return Weight.IN
    inside = places.IN_BEFORE.search(before) or places.IN_AFTER.match(after)
    near = places.NEAR_BEFORE.search(before) or places.NEAR_AFTER.match(after)
    if not plain:
        if inside or opens:
            return Weight.IN
        return Weight.NEAR if near or "/" in name else Weight.BARE
    if before.rstrip().endswith("在") and places.TIME_AFTER.match(after):
        return Weight.HINT
    article = places.ARTICLE_BEFORE.search(before)
    ends = not name.isascii() or places.PHRASE_END.match(after) or places.PROJECT_AFTER.match(after)
    if ends and (inside or near):
        return Weight.NEAR if inside and name.isascii() and not article else Weight.WORD
    if places.COMPOUND.match(after):
        return Weight.NONE
    return Weight.HINT if ends or article or opens or inside else Weight.NONE


def _is_unknown_repo(name: str, before: str, after: str, allowlist: Allowlist) -> bool:
    """Is this meant as a repo? Most hyphenated words, files and packages are not."""
    word = name.lower()
    if word in allowlist.bot_names or word in places.NOT_A_NAME or word.startswith(("-", "@")):
        return False
    if places.LABEL_BEFORE.search(before) or places.REPO_BEFORE.search(before):
        return any(character.isalpha() for character in word)
    if places.REPO_AFTER.match(after):
        return not is_plain(word) or bool(
            places.IN_BEFORE.search(before) or places.NEAR_BEFORE.search(before)
        )
    ends = bool(places.PHRASE_END.match(after))
    inside = ends and bool(places.IN_BEFORE.search(before))
    return allowlist.resembles(
        word, placed=inside or (ends and bool(places.NEAR_BEFORE.search(before))), inside=inside
    )
