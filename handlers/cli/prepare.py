"""`prepare` and `log`."""

import asyncio
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from bot.config import Repo, data_dir
from bot.domain.problems import Stop
from handlers.cli.options import (
    ConfigFile,
    Flag,
    Json,
    NoSandbox,
    find_repo,
    load_startup,
    print_json,
    printable,
    show_progress,
)

if TYPE_CHECKING:
    from bot.environment.sources import Sources
    from bot.runtime.services import Services, Startup


def prepare(
    *,
    repo: str,
    accept: Flag = False,
    no_sandbox: NoSandbox = False,
    config: ConfigFile = None,
    json: Json = False,
) -> int:
    """Find out how a repo is built and tested, install what it needs, and run its gates. Exit 0 if all run.

    Args:
        repo: A folder, a git URL or a repo from the config.
        accept: Let the recipe that an agent wrote for this repo use registry logins and private addresses.
    """

    startup = load_startup(config, optional=True, repo=repo, no_sandbox=no_sandbox)
    return asyncio.run(_prepare(startup, repo, accept, json))


async def _prepare(startup: "Startup", place: str, accept: bool, json: bool) -> int:
    from bot.environment.summary import details, summary
    from handlers.terminal import open_terminal

    name, repo = await find_repo(startup, place)
    async with open_terminal(startup, show_progress) as terminal:
        if accept:
            await _accept(await _sources(terminal.worker.services, repo))
        answer = await terminal.prepare((name, repo))
        try:
            sources = await _sources(terminal.worker.services, repo)
            environment = await sources.environment()
        except Stop:
            print(printable(answer.text))
            return 1
    readiness, run = sources.records.readiness(environment), answer.run or {}
    ready = run.get("outcome") == "Succeeded"
    if json:
        found = {"environment": environment.model_dump(mode="json"), **readiness.model_dump(mode="json")}
        print_json({"ready": ready, "cost_usd": run.get("cost_usd"), "message": answer.text, **found})
    else:
        lines = [
            f"\n{name}: {summary(environment, readiness, place, 'en')}",
            *details(environment, readiness),
        ]
        print(printable("\n".join([*lines, "", answer.text])))
    return 0 if ready else 1


async def _sources(services: "Services", repo: Repo) -> "Sources":
    from bot.change.preflight import reach_repo
    from bot.environment.sources import Sources
    from bot.workspace.mirror import Mirror

    forge = services.forge(repo)
    mirror = Mirror(services.data / "mirrors", forge.url)
    _, base = await reach_repo(forge, mirror, repo)
    return Sources.of(repo, mirror, base, services.sandbox, services.caches)


async def _accept(sources: "Sources") -> None:
    if not (stored := await sources.recipe_in_use()):
        raise Stop("environment.no_stored_recipe")
    sources.records.keep_recipe(stored.model_copy(update={"accepted": True}))


def log(name: Annotated[str, Parameter(name="ID")], /) -> int:
    """Print the whole output of a set-up command or gate that failed.

    Args:
        name: The id that the message about the failure gives.
    """
    from bot.workspace.logs import read_log

    if (text := read_log(data_dir() / "setups", name.strip("` "))) is None:
        raise Stop("environment.no_such_log", name=name)
    print(printable(text))
    return 0
