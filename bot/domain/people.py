"""Finding a repo's people by the name that someone typed, or by their login on the forge."""

from collections.abc import Callable

from bot.config import Repo
from bot.config.model import Reviewer
from bot.domain.chat import bare_uid


def people_of(repo: Repo) -> list[Reviewer]:
    """List a repo's reviewers and other people. An entry that adds nothing to a fuller one is left out."""
    listed = list(dict.fromkeys([*repo.reviewers, *repo.people]))
    whole = [each for each in listed if each.octo and each.forge]
    halves = {Reviewer(octo=each.octo) for each in whole} | {Reviewer(forge=each.forge) for each in whole}
    return [each for each in listed if (each.octo or each.forge) and each not in halves]


def people_named(repo: Repo, name: str, name_of: Callable[[str], str]) -> list[Reviewer]:
    """List everyone whom a name can mean: by uid, login, name in Octo, or one word of that name."""

    def names(person: Reviewer) -> set[str]:
        uid = bare_uid(person.octo or "")
        shown = name_of(uid) if uid else ""
        return {each.casefold() for each in (uid, person.forge, shown, *shown.split()) if each}

    wanted = " ".join(name.split()).removeprefix("@").casefold()
    return [person for person in people_of(repo) if wanted in names(person)]


def uid_of(repo: Repo, login: str) -> str | None:
    """Find the Octo user with this login on the forge. None if the config names nobody, or several."""
    uids = {
        each.octo for each in people_of(repo) if each.octo and (each.forge or "").lower() == login.lower()
    }
    return uids.pop() if len(uids) == 1 else None
