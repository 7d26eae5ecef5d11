"""Options that several commands share, and what they turn into."""

import json
import logging
import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter
from pydantic import ValidationError

from bot.config import Config, ConfigError, Repo, data_dir, find_config, is_ours, load_config
from bot.domain.problems import Stop

if TYPE_CHECKING:
    from bot.runtime.services import Startup

ConfigFile = Annotated[
    Path | None, Parameter(help="The config file. Default: $OCTO_CODE_CONFIG or config.yaml.")
]
Json = Annotated[bool, Parameter(name="--json", negative=(), help="Print JSON.")]
NoSandbox = Annotated[
    bool,
    Parameter(
        negative=(), help="Run the engine and the gates with all your own rights. Only for code you trust."
    ),
]
Flag = Annotated[bool, Parameter(negative=())]
Commands = Annotated[list[str] | None, Parameter(negative=(), consume_multiple=False)]


def choose_config(
    named: Path | None, *, optional: bool = False, repo: str | Path | None = None, no_sandbox: bool = False
) -> tuple[Config, Path | None]:
    """Give the config and its path. `optional`: the command needs none, unless one was named."""
    path: Path | None = find_config(named)
    if path and optional and not (named or os.environ.get("OCTO_CODE_CONFIG")):
        # One inside the repo to work on is that repo's content, and must not get to turn the sandbox off.
        path = path if not (repo and _is_inside(path, Path(repo))) and is_ours(path) else None
    config = load_config(path) if path else Config()
    if no_sandbox:
        config = config.model_copy(update={"sandbox": config.sandbox.model_copy(update={"kind": "none"})})
    return config, path and path.resolve()


def load_startup(named: Path | None, *, log_level: int = logging.WARNING, **options: Any) -> "Startup":
    """Set up logging and read the config. `options` are those of `choose_config`."""
    from bot.config.logs import configure_logs
    from bot.runtime.services import Startup

    configure_logs(log_level)
    config, path = choose_config(named, **options)
    return Startup(config, data_dir(), path)


def require_database(startup: "Startup") -> None:
    """Refuse a mistyped data folder: a new database would take the order, and the bot never hear of it."""
    from bot.store.database import FILE_NAME

    if not (startup.config.database_url or (startup.data / FILE_NAME).exists()):
        raise Stop("no_database", path=str(startup.data))


def only_given(options: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}


def checkout_around(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def _is_inside(path: Path, repo: Path) -> bool:
    here = repo.expanduser().resolve()
    return here.is_dir() and path.absolute().is_relative_to(checkout_around(here) or here)


async def find_repo(startup: "Startup", place: str, **given: Any) -> tuple[str, Repo]:
    """Find the repo that `--repo` means, with the options that were `given` laid over its config."""
    from bot.runtime.services import forge_login, hosting
    from bot.workspace.mirror import remote_of

    repos = startup.config.repos
    name = next((name for name, repo in repos.items() if place in (name, *repo.aliases)), None)
    if name is None:
        url = await remote_of(place)
        name = next((name for name, repo in repos.items() if repo.url == url), None)
    if name:
        known = repos[name].model_dump()
    else:
        name = re.split(r"[/:]", url.rstrip("/").removesuffix(".git").rstrip("/"))[-1]
        known = {"url": url}
    try:
        repo = Repo.model_validate(known | only_given(given))
    except ValidationError as error:
        raise ConfigError(f"--repo: {error.errors()[0]['msg'].removeprefix('Value error, ')}") from None
    if all(each.url != repo.url for each in repos.values()):
        kind, _ = hosting(repo, startup.config)
        # With no token that may go there, the person's own git login can still push the branch.
        repo = repo.model_copy(
            update={"forge": kind if kind and forge_login(kind, startup.secrets) else "git"}
        )
    return name, repo


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False), flush=True)


def printable(text: str) -> str:
    """Remove control characters, with which the engine's output could drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b]", "", text)


def show_progress(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)
