"""`doctor`."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from bot.config import Config, ConfigError, data_dir
from bot.domain.problems import Stop
from handlers.cli.options import ConfigFile, Json, NoSandbox, find_repo, load_startup, printable

if TYPE_CHECKING:
    from bot.app.doctor import Report


def doctor(
    *, repo: str | None = None, no_sandbox: NoSandbox = False, config: ConfigFile = None, json: Json = False
) -> int:
    """Check whether a request would succeed, and say how to fix what wouldn't. Changes nothing.

    Args:
        repo: Check only this repo: a name from the config, a folder or a git URL.
    """
    import prompts

    report = asyncio.run(_examine(config, repo, no_sandbox))
    if json:
        print(report.model_dump_json())
    else:
        print(printable(prompts.say("replies.doctor", "en", report=report, brief=False, short=False)))
    return 0 if report.ready else 1


async def _examine(config: Path | None, place: str | None, no_sandbox: bool) -> "Report":
    from bot.app.doctor import DoctorCheck, Report, examine
    from bot.runtime.services import Startup, open_services

    try:
        startup = load_startup(config, optional=place is not None, repo=place, no_sandbox=no_sandbox)
        detail = str(startup.config_path or "none, and --repo needs none")
        checks = [DoctorCheck(status="ok", name="config", detail=detail)]
    except ConfigError as error:
        # The host can be checked all the same.
        startup = Startup(Config(), data_dir())
        checks = [DoctorCheck(status="fail", name="config", detail=str(error))]
    repos = startup.config.repos
    if place:
        try:
            repos = dict([await find_repo(startup, place)])
        except (Stop, ConfigError) as error:
            repos = {}
            checks.append(DoctorCheck(status="fail", name="repo", detail=str(error)))
    elif not repos and startup.config_path:
        checks.append(DoctorCheck(status="fail", name="repos", detail=str(Stop("no_repos"))))
    async with open_services(startup) as services:
        terminal_only = place is not None and startup.config.octo is None
        found = await examine(services, repos, terminal_only=terminal_only)
    # Without a config there is no Octo server to ask.
    return Report(checks=checks + [each for each in found if each.name != "octo" or checks[0].status == "ok"])
