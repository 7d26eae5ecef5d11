"""What goes into reading a message, and what comes out."""

import warnings
from enum import StrEnum, auto
from typing import Literal

from pydantic import BaseModel, ConfigDict

from bot.domain.slug import Slug

Language = Literal["en", "zh"]
ChangeType = Literal["feat", "fix", "docs", "refactor", "test", "chore", "perf"]
Doubt = Literal["missing", "ambiguous", "unknown"]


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


class KnownRepo(BaseModel):
    """One entry of the allowlist."""

    model_config = ConfigDict(frozen=True)

    name: str
    url: str
    aliases: tuple[str, ...] = ()


# Pydantic's own `json` method is deprecated, so the field of that name hides nothing in use.
warnings.filterwarnings("ignore", 'Field name "json" in "Understood"', UserWarning)


class Understood(BaseModel):
    """What a message asks for."""

    model_config = ConfigDict(frozen=True)

    kind: Kind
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
    doubt: Doubt | None = None
    unknown_name: str | None = None
    suggestions: tuple[str, ...] = ()
    task: int | None = None
    amount: float | None = None
    """The new cap, in dollars, of a retry."""
    argument: str = ""
    """A retry's hint or a rejection's reason, as typed."""
    bare: bool = False
    """Whether it is the command and nothing else. Only then may it merge, approve, reject or cancel."""
    says_more: bool = False
    """Whether it holds words besides commands and thanks."""
    json: bool = False  # type: ignore[assignment]
