"""The `octo-code` command. Each command imports what it needs when it runs, so that the others start fast."""

import io
import sys
from importlib.metadata import version

from cyclopts import App, CycloptsError

from bot.config import ConfigError
from bot.domain.problems import Stop
from handlers.cli import (
    ask,
    backtest,
    commands,
    console,
    contract,
    doctor,
    mcp,
    operating,
    parse,
    prepare,
    records,
    rules,
    setup,
    verify,
)
from handlers.features import provided

USAGE_ERROR = 2

app = App(
    name="octo-code",
    help="Turn a request in an Octo thread into a checked pull request.",
    version=lambda: version("octo-code"),
)
for command in (
    ask.ask,
    ask.demo,
    setup.init,
    doctor.doctor,
    prepare.prepare,
    prepare.log,
    setup.serve,
    setup.worker,
    parse.parse,
    rules.rules,
    verify.verify,
    backtest.backtest,
    contract.contract,
    records.tasks,
    records.show,
    records.cancel,
    records.erase,
    console.console,
    mcp.mcp,
    operating.pause,
    operating.resume,
    operating.cost,
    operating.backup,
    operating.restore,
):
    app.command(command)


def main() -> None:
    for name, function in provided("cli", "COMMANDS"):
        app.command(function, name=name)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    # The table is slow to load, so that is done only for its own commands and for the list of them all.
    first = sys.argv[1] if sys.argv[1:] else "--help"
    if first in app.help_flags or first not in app:
        commands.add_commands(app)
    try:
        sys.exit(app(exit_on_error=False))
    except CycloptsError:
        sys.exit(USAGE_ERROR)
    except (ConfigError, Stop) as error:
        print(error, file=sys.stderr)
        sys.exit(1)
