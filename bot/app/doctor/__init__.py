"""The doctor predicts whether a request would succeed. It changes nothing."""

import asyncio
from collections.abc import Mapping

from bot.app.doctor.host import HostChecks
from bot.app.doctor.report import DoctorCheck, Report
from bot.app.doctor.repos import examine_repo
from bot.config import Repo
from bot.runtime.services import Services

__all__ = ["DoctorCheck", "Report", "examine"]

REPOS_AT_ONCE = 4


async def examine(
    services: Services,
    repos: Mapping[str, Repo],
    language: str = "en",
    *,
    terminal_only: bool = False,
    call_engine: bool = True,
) -> list[DoctorCheck]:
    """Check this machine and each repo.

    A terminal needs no chat, and guesses gates. The engine's test call costs a little.
    """
    slots = asyncio.Semaphore(REPOS_AT_ONCE)

    async def check_repo(name: str, repo: Repo) -> list[DoctorCheck]:
        async with slots:
            return await examine_repo(services, name, repo, language, guess=terminal_only)

    host = HostChecks(services, language, terminal_only, call_engine)
    found = await asyncio.gather(host.examine(), *(check_repo(*each) for each in repos.items()))
    return [check for checks in found for check in checks]
