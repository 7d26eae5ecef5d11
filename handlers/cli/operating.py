"""`pause`, `resume`, `cost`, `backup` and `restore`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from bot.domain.problems import Stop
from handlers.cli.commands import call
from handlers.cli.options import ConfigFile, Json, load_startup, print_json
from handlers.cli.records import open_records


def pause(*, config: ConfigFile = None) -> None:
    """Start no more runs. Those under way finish, and requests are queued."""
    call("pause", config, {})
    print("Paused. Requests are queued until `octo-code resume`.")


def resume(*, config: ConfigFile = None) -> None:
    """Start runs again."""
    call("resume", config, {})
    print("Resumed.")


def cost(
    *,
    days: Annotated[int, Parameter(help="How far back.", validator=validators.Number(gte=1, lte=36500))] = 30,
    config: ConfigFile = None,
    json: Json = False,
) -> None:
    """Show the spend by person, repo and day, with the share of pull requests that were merged."""
    import prompts
    from bot.store.spending import spending

    with open_records(config) as session:
        report = spending(session, days)
    if json:
        print_json(report.model_dump())
    else:
        print(prompts.say("replies.spending", "en", report=report, rows=None))


def backup(
    file: Path | None = None,
    /,
    *,
    check: Annotated[bool, Parameter(negative=(), help="Only check FILE, or the database in use.")] = False,
    config: ConfigFile = None,
) -> None:
    """Copy the database, also while the bot runs, and check the copy.

    Args:
        file: Where to. Default: a file named after the time, in this folder.
    """
    import time

    from bot.store import backup as backups
    from bot.store.database import FILE_NAME

    data = _sqlite_folder(config)
    if check:
        backups.check(file := file or data / FILE_NAME)
    else:
        backups.back_up(data, file := file or Path(time.strftime("octo-code-%Y%m%d-%H%M%S.db")))
    print(f"{file} is whole." if check else f"Wrote {file}, and checked it.")


def restore(file: Path, /, *, config: ConfigFile = None) -> None:
    """Put a backup into a data folder that has no database.

    Args:
        file: What `backup` wrote.
    """
    from bot.store import backup as backups

    backups.restore(data := _sqlite_folder(config), file)
    print(f"Restored into {data}. Runs that were under way go on at the next `octo-code serve`.")


def _sqlite_folder(config: Path | None) -> Path:
    startup = load_startup(config, optional=True)
    if startup.config.database_url:
        raise Stop("use_pg_dump")
    return startup.data
