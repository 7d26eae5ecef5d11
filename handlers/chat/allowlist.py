"""The allowlist, as the parser takes it."""

from collections.abc import Mapping

from bot.config import Repo
from bot.understanding import KnownRepo


def known_repos(repos: Mapping[str, Repo]) -> list[KnownRepo]:
    return [KnownRepo(name=name, url=repo.url, aliases=tuple(repo.aliases)) for name, repo in repos.items()]
