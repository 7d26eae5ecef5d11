"""What goes into reading a message, and what comes out."""

import warnings
from collections.abc import Mapping
from enum import StrEnum, auto

from pydantic import BaseModel

from bot.config import Repo
from bot.domain.details import ChangeType
from bot.domain.request import Language
from bot.domain.slug import Slug


class Kind(StrEnum):
    CHANGE = auto()
    INSPECT = auto()
    CHAT = auto()
    CLARIFY = auto()
    DOCTOR = auto()
    STATUS = auto()
    CANCEL = auto()
    APPROVE = auto()
    REJECT = auto()
    ONBOARD = auto()
    HELP = auto()
    RETRY = auto()
    COST = auto()
    REPOS = auto()
    MERGE = auto()


class KnownRepo(BaseModel, frozen=True):
    """One entry of the allowlist."""

    name: str
    url: str
    aliases: tuple[str, ...] = ()


def known_repos(repos: Mapping[str, Repo]) -> list[KnownRepo]:
    return [KnownRepo(name=name, url=repo.url, aliases=tuple(repo.aliases)) for name, repo in repos.items()]


# Pydantic's own `json` method is deprecated, so the field of that name hides nothing in use.
warnings.filterwarnings("ignore", 'Field name "json" in "Understood"', UserWarning)


class Understood(BaseModel, frozen=True):
    """What a message asks for."""

    kind: Kind
    sure: bool = True
    """False: the dispatcher decides. The other fields then hold what to go by if there is none."""
    language: Language
    text: str
    """The request as typed, minus a leading address to the bot."""
    title: str
    repo: str | None = None
    also_in: tuple[str, ...] = ()
    """The other repos of a change that names several, as in "in A and B"."""
    slug: Slug | None = None
    change_type: ChangeType = "feat"
    wanted: Kind | None = None
    """For clarify: the kind it becomes once the repo is known."""
    unknown_name: str | None = None
    suggestions: tuple[str, ...] = ()
    named_repos: tuple[str, ...] = ()
    named_tasks: tuple[int, ...] = ()
    """Every repo and task that the words name, whatever they say of it."""
    task: int | None = None
    when_green: bool = False
    amount: float | None = None
    """The new cap, in dollars, of a retry."""
    argument: str = ""
    """A retry's hint or a rejection's reason, as typed."""
    json: bool = False  # type: ignore[assignment]
