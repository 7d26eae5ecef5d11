"""`init`, `serve` and `worker`."""

import asyncio
import logging
from importlib.resources import files

from bot.config import ConfigError, find_config
from bot.domain.problems import Stop
from handlers.cli.options import ConfigFile, NoSandbox, load_startup

NEXT_STEPS = """\
Wrote {path}. Left to do:
1. In the file: fill in octo.api_url, access and repos (the values in <angle brackets>).
2. In the environment: set OCTO_BOT_TOKEN, ANTHROPIC_API_KEY and your forge's token, such as GITHUB_TOKEN.
3. Run `octo-code doctor`, then `octo-code serve`."""


def init(*, config: ConfigFile = None) -> None:
    """Write a commented config, and say what is left to fill in."""
    path = find_config(config)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(files("handlers.cli").joinpath("config.yaml.example").read_bytes())
    except OSError as error:
        raise ConfigError(
            f"Did not write {path}: {error.strerror}. Name another file with --config."
        ) from None
    print(NEXT_STEPS.format(path=path))


def serve(*, no_sandbox: NoSandbox = False, config: ConfigFile = None) -> None:
    """Run the bot: read Octo's events if there is an Octo, serve the console and carry out requests."""
    from handlers import service

    asyncio.run(service.serve(load_startup(config, log_level=logging.INFO, no_sandbox=no_sandbox)))


def worker(*, no_sandbox: NoSandbox = False, config: ConfigFile = None) -> None:
    """Carry out runs beside `serve`, on the same PostgreSQL. It listens on no port."""
    from handlers import service

    startup = load_startup(config, log_level=logging.INFO, no_sandbox=no_sandbox)
    if not startup.config.database_url:
        raise Stop("worker_needs_postgres")
    asyncio.run(service.serve(startup, listen=False))
