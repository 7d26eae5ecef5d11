"""Looks names and URLs up in the allowlist."""

import re
from collections import Counter
from collections.abc import Sequence

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA

from bot.understanding.models import KnownRepo
from bot.understanding.prose import normalise
from bot.understanding.vocabulary import places

TOKEN = r"(?:[a-z]{2,9}://|[\w.-]{1,30}@[\w.-]{1,80}:)[\w.:@/%#?=&+~-]+|(?:\b[a-z]:\\)?[\w@~./\\-]+"
_URL = re.compile(
    r"(?:(?:https?|ssh|git)://(?:[^/@]+@)?(?P<host>[^/:]+)(?::\d+)?/|[\w.-]+@(?P<ssh>[\w.-]+):"
    r"|(?P<bare>[\w-]+(?:\.[\w-]+)*\.[a-z]{2,})/)(?P<path>[^?#]*).*"
)
_SEPARATOR = re.compile(r"[-_.]")


def is_plain(name: str) -> bool:
    """Could this be an everyday word, like "api" or "后端"?"""
    return name.replace(" ", "").isalpha()


def _locate(url: str) -> tuple[str, str] | None:
    """Split a remote URL into host and path. A filesystem path has neither."""
    found = _URL.fullmatch(url)
    if not found or ".." in found["path"].split("/"):
        return None
    host = found["host"] or found["ssh"] or found["bare"]
    return host.removeprefix("www."), found["path"].strip("/").removesuffix(".git")


class Allowlist:
    def __init__(self, repos: Sequence[KnownRepo], bot_names: Sequence[str]) -> None:
        self.names = tuple(repo.name for repo in repos)
        self.bot_names = places.OUR_NAMES | {name.lower() for name in bot_names}
        self._remotes = {repo.name: at for repo in repos if (at := _locate(repo.url.lower()))}
        self._spellings: dict[str, tuple[str, ...]] = {}
        others = [(alias, repo.name) for repo in repos for alias in repo.aliases]
        for spelling, name in others + [(path, name) for name, (_, path) in self._remotes.items()]:
            key = normalise(spelling).lower().strip()
            self._spellings[key] = tuple(dict.fromkeys([*self._spellings.get(key, ()), name]))
        # A repo's own name outranks another's alias.
        self._spellings |= {normalise(name).lower(): (name,) for name in self.names}
        self._spellings.pop("", None)
        self._families = Counter(
            name.lower().split("-")[0] for name in {*self.names, *bot_names} if "-" in name
        )

    @property
    def phrases(self) -> list[str]:
        """Patterns for the spellings that aren't one token: Chinese ones, and those with spaces."""
        odd = [spelling for spelling in self._spellings if not re.fullmatch(TOKEN, spelling, re.ASCII)]
        return [
            re.escape(spelling) + (r"(?![\w-])" if spelling[-1].isascii() else "")
            for spelling in sorted(odd, key=len, reverse=True)
        ]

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
        """Return the one repo that a slip of the finger explains, or else up to three that are alike."""
        word = name.lower()
        at = _locate(word)
        word = at[1].split("/")[:2][-1] if at else re.split(r"[/\\]", word.rstrip("/"))[-1]
        ranked = sorted(self._spellings, key=lambda spelling: -fuzz.ratio(word, spelling))
        close = [spelling for spelling in ranked if OSA.distance(word, spelling) <= 1]
        alike = close or [spelling for spelling in ranked if fuzz.ratio(word, spelling) >= 50]
        return tuple(dict.fromkeys(repo for spelling in alike for repo in self._spellings[spelling]))[:3]

    def resembles(self, word: str, *, placed: bool, inside: bool) -> bool:
        """Does an unlisted word look like a repo? It is `placed` after a preposition, `inside` after "in"."""
        if at := _locate(word):
            hosts = {host for host, _ in self._remotes.values()}
            return "/" in at[1] and bool(
                at[0] in hosts or places.FORGE.search(at[0]) or word.endswith(".git")
            )
        if "/" in word or "\\" in word:
            return self._resembles_path(word, placed)
        if any(self._is_slip(word, name.lower(), placed) for name in self.names):
            return True
        if places.FILE_NAME.fullmatch(word) or is_plain(word):
            return False
        parts = _SEPARATOR.split(word)
        family = self._families[parts[0]] if "-" in word else 0
        return family > 1 or (inside and len(parts) > 1 and (family > 0 or parts[-1] in places.REPO_SUFFIXES))

    def _resembles_path(self, word: str, placed: bool) -> bool:
        first, *rest = re.split(r"[/\\]", word.rstrip("/"))
        if len(rest) == 1 and any(path.startswith(f"{first}/") for _, path in self._remotes.values()):
            return not places.FILE_NAME.fullmatch(rest[0])
        if not rest or first in places.FOLDERS:
            return False
        # Someone's checkout or fork: ask, since quietly using the default would be a guess.
        outside = first in ("~", "..") or (not first and rest[0] in places.HOMES)
        return (placed and outside and not places.FILE_NAME.fullmatch(rest[-1])) or (
            rest[-1] in self._spellings and not is_plain(rest[-1])
        )

    @staticmethod
    def _is_slip(word: str, name: str, placed: bool) -> bool:
        if word.startswith(name) and places.VERSIONED.fullmatch(word, len(name)):
            return placed or not is_plain(name)
        distance = OSA.distance(word, name, score_cutoff=2)
        if not is_plain(name):
            same_type = not places.FILE_NAME.fullmatch(word) or word.split(".")[-1] == name.split(".")[-1]
            return same_type and distance <= (2 if len(name) > 9 else 1)
        # One letter turns "shop" into "show", so a short word counts only with two letters swapped.
        swapped = sorted(word) == sorted(name)
        return (
            placed and distance == 1 and (swapped or (len(name) > 5 and word.rstrip("s") != name.rstrip("s")))
        )
