"""`console`."""

import sys

from bot.domain.problems import Stop
from handlers.cli.options import ConfigFile, load_startup
from handlers.cli.records import open_records


def console(*, user: str | None = None, name: str | None = None, config: ConfigFile = None) -> None:
    """Print a one-time link that signs a browser in to the console, as an operator or as a given user.

    Args:
        user: The uid of someone whom the config names. The link gives that person's own rights.
        name: What the console and commits call that person. Default: the uid.
    """
    from bot.domain.access import Rights
    from bot.domain.request import Asker
    from bot.store import passes

    settings = load_startup(config).config
    asker = Asker(uid="terminal", name=name or "An operator", place="terminal:console", via="terminal")
    if user is not None:
        asker = Asker(uid=user, name=name or user, place=f"dm:{user}", via="queue")
        if not (user and Rights(settings).may_talk(asker)):
            raise Stop("console.no_such_user", user=user)
    with open_records(config, write=True) as session:
        token = passes.issue(session, "link", asker)
    print(settings.listen.sign_in_url(token))
    print(f"It works once, for {passes.LINK_MINUTES} minutes, while `octo-code serve` runs.", file=sys.stderr)
