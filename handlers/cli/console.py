"""`console`."""

import sys

from handlers.cli.options import ConfigFile, load_startup
from handlers.cli.records import open_records


def console(*, config: ConfigFile = None) -> None:
    """Print a one-time link that signs a browser in to the console, as an operator."""
    from bot.domain.request import Asker
    from bot.store import passes

    listen = load_startup(config).config.listen
    operator = Asker(uid="terminal", name="An operator", place="terminal:console", via="terminal")
    with open_records(config, write=True) as session:
        token = passes.issue(session, "link", operator)
    print(listen.sign_in_url(token))
    print(f"It works once, for {passes.LINK_MINUTES} minutes, while `octo-code serve` runs.", file=sys.stderr)
