"""A rule, and which rules apply to a change."""

import functools
import re
from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel
from wcmatch import glob

Source = Literal["repo", "global"]
DEFAULT_PRIORITY = 50
GLOB_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX


class Rule(BaseModel, frozen=True):
    id: str
    source: Source = "repo"
    priority: int = DEFAULT_PRIORITY
    load_bearing: bool = False
    title: str = ""
    summary: str = ""
    paths: list[str] = []
    touches: list[str] = []
    text: str = ""
    """The body of its file. Empty for an index entry that has none."""
    path: str | None = None
    """Where it is written in the repo. A global rule is not."""


def applying(rules: Iterable[Rule], files: Iterable[str], touches: Iterable[str]) -> list[Rule]:
    """Select the rules that apply: load-bearing ones first, then by falling priority."""
    files, touches = list(files), list(touches)
    return sorted((rule for rule in rules if reason(rule, files, touches)), key=_rank)


def reason(rule: Rule, files: list[str], touches: list[str]) -> str | None:
    """Say why the rule applies, or give None if it doesn't."""
    for pattern in rule.paths:
        for file in files:
            # A path such as app/[id]/page.tsx also means itself.
            if file == pattern or matcher(pattern).match(file):
                return f"{file} matches {pattern}"
    # An item of a load-bearing list is a tag, or `tag: what must hold`.
    named = {_tag(text) for item in touches for text in (item, re.split(r":\s|：|\s[—–-]\s", item)[0])}
    return next((f"touches {tag}" for tag in rule.touches if _tag(tag) in named), None)


def within_budget(rules: Iterable[Rule], characters: int = 60_000) -> list[tuple[Rule, bool]]:
    """Rank the rules, and pair each with whether its whole text fits. The others give only their summary."""
    fitted = []
    for rule in sorted(rules, key=_rank):
        fits = 0 < len(rule.text) <= characters
        characters -= len(rule.text) if fits else 0
        fitted.append((rule, fits))
    return fitted


@functools.lru_cache(maxsize=4096)
def matcher(pattern: str) -> "glob.WcMatcher[str]":
    """Compile a rule's path patterns, or raise ValueError for one that can't be used."""
    rooted = re.sub(r"^(?:\.?/)+", "", pattern.strip())
    try:
        return glob.compile(f"{rooted}**" if pattern.endswith("/") else rooted, flags=GLOB_FLAGS)
    except Exception as error:  # wcmatch doesn't export the class of its limit error
        raise ValueError(f"simplify the glob {pattern[:80]!r}: {error}") from None


def check_globs(patterns: list[str]) -> list[str]:
    """Validate a model's path patterns."""
    for pattern in patterns:
        matcher(pattern)
    return patterns


def _rank(rule: Rule) -> tuple[bool, int]:
    return not rule.load_bearing, -rule.priority


def _tag(text: str) -> str:
    return text.strip(" \t`*").casefold()
