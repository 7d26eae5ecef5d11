"""Finds the allowlist's repos in a text: by name, alias, owner/name or URL."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA

from bot.understanding.models import KnownRepo
from bot.understanding.prose import normalise

TOKEN = r"(?:[a-z]{2,9}://|[\w.-]{1,30}@[\w.-]{1,80}:)[\w.:@/%#?=&+~-]+|[\w@~./\\-]+"
_URL = re.compile(
    r"(?:(?:https?|ssh|git)://(?:[^/@]+@)?(?P<host>[^/:]+)(?::\d+)?/|[\w.-]+@(?P<ssh>[\w.-]+):"
    r"|(?P<bare>[\w-]+(?:\.[\w-]+)*\.[a-z]{2,})/)(?P<path>[^?#]*).*"
)


class Token(NamedTuple):
    start: int
    end: int
    text: str
    repos: tuple[str, ...]
    """The repos of that name: none for most words, and several for a shared alias."""

    @property
    def is_word(self) -> bool:
        """Whether it could be an everyday word, like "api" or "后端"."""
        return self.text.replace(" ", "").isalpha()


def _locate(url: str) -> tuple[str, str] | None:
    """Split a remote URL into host and path. A filesystem path has neither."""
    found = _URL.fullmatch(url)
    if not found or ".." in found["path"].split("/"):
        return None
    host = found["host"] or found["ssh"] or found["bare"]
    return host.removeprefix("www."), found["path"].strip("/").removesuffix(".git")


class Allowlist:
    def __init__(self, repos: Sequence[KnownRepo]) -> None:
        self._names = [repo.name for repo in repos]
        self._remotes = {repo.name: at for repo in repos if (at := _locate(repo.url.lower()))}
        self._spellings: dict[str, tuple[str, ...]] = {}
        others = [(alias, repo.name) for repo in repos for alias in repo.aliases]
        for spelling, name in others + [(path, name) for name, (_, path) in self._remotes.items()]:
            key = normalise(spelling).lower().strip()
            self._spellings[key] = tuple(dict.fromkeys([*self._spellings.get(key, ()), name]))
        # A repo's own name outranks another's alias.
        self._spellings |= {normalise(name).lower(): (name,) for name in self._names}
        self._spellings.pop("", None)

    def tokens(self, prose: str) -> list[Token]:
        """Split into whole tokens, so that "octo-webhooks" and "--server" hold no shorter name."""
        # Chinese spellings, and those with spaces, are not one token.
        odd = [spelling for spelling in self._spellings if not re.fullmatch(TOKEN, spelling, re.ASCII)]
        phrases = [
            re.escape(spelling) + (r"(?![\w-])" if spelling[-1].isascii() else "")
            for spelling in sorted(odd, key=len, reverse=True)
        ]
        tokens = []
        for found in re.finditer("|".join([*phrases, TOKEN]), prose, re.ASCII | re.IGNORECASE):
            text = found[0].rstrip(".:-~") or found[0]
            tokens.append(Token(found.start(), found.start() + len(text), text, self.lookup(text)))
        return tokens

    def named_in(self, text: str) -> tuple[str, ...]:
        """List every repo whose name stands in the text, whatever is said of it."""
        return tuple(dict.fromkeys(repo for token in self.tokens(normalise(text)) for repo in token.repos))

    def lookup(self, name: str) -> tuple[str, ...]:
        """Return the repos with this name, alias, owner/name or URL."""
        word = name.lower()
        if at := _locate(word):
            return tuple(
                repo
                for repo, (host, path) in self._remotes.items()
                if host == at[0] and f"{at[1]}/".startswith(f"{path}/")
            )
        return self._spellings.get(word) or self._spellings.get(word.removesuffix(".git"), ())

    def nearest(self, name: str) -> tuple[str, ...]:
        """Return the one repo that a typo explains, or else up to three that are alike."""
        word = name.lower()
        at = _locate(word)
        word = at[1].split("/")[:2][-1] if at else re.split(r"[/\\]", word.rstrip("/"))[-1]
        ranked = sorted(self._spellings, key=lambda spelling: -fuzz.ratio(word, spelling))
        close = [spelling for spelling in ranked if OSA.distance(word, spelling) <= 1]
        alike = close or [spelling for spelling in ranked if fuzz.ratio(word, spelling) >= 50]
        return tuple(dict.fromkeys(repo for spelling in alike for repo in self._spellings[spelling]))[:3]

    def is_typo(self, word: str) -> bool:
        """Whether an unlisted word is one slip of the finger away from a repo's name."""
        word = word.lower()
        # One letter turns "shop" into "show", so a short name counts only with two letters swapped.
        return any(
            OSA.distance(word, name, score_cutoff=1) == 1
            and (sorted(word) == sorted(name) or not name.isalpha())
            for name in map(str.lower, self._names)
        )
