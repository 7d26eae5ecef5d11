"""What a feature needs to add checks to the doctor."""

from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Protocol

from bot.domain.problems import Stop


class Caution(Stop):
    """Raised by a check for something that is worth knowing, but stops no work."""


@dataclass(frozen=True)
class Probe:
    """One check. `attempt` gives the detail to show, or raises `Stop` or `Caution`."""

    name: str
    attempt: Awaitable[str]
    required: bool = True


class Query(Protocol):
    def __call__(self, table: str, sql: str, **values: str) -> float:
        """Read one number without creating or migrating the database. 0 if the table is not there yet."""
