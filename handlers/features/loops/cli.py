"""`octo-code loops`."""

import asyncio
import sys
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from handlers.cli.options import (
    ConfigFile,
    Json,
    NoSandbox,
    load_startup,
    print_json,
    printable,
    show_progress,
)

if TYPE_CHECKING:
    from bot.runtime.services import Startup
    from handlers.features.loops.words import Command

PREFIX = "octo-code loops"


def loops(
    *words: Annotated[str, Parameter(allow_leading_hyphen=True)],
    no_sandbox: NoSandbox = False,
    config: ConfigFile = None,
    json: Json = False,
) -> int:
    """Author and run loops, with the same words as /loops in chat. See `octo-code loops help`.

    Args:
        words: Such as "list", "run SLUG TEXT" or "OPERATION {JSON}". A last word "-" stands for stdin.
    """
    from bot.config.logs import redact
    from bot.runtime.operation import Refusal
    from handlers.features.loops.replies import format_help, format_receipt
    from handlers.features.loops.words import HELP, is_json_form, read_command

    if words[-1:] == ("-",):
        words = (*words[:-1], sys.stdin.buffer.read().decode("utf-8-sig", errors="replace"))
    text = " ".join(words)
    try:
        command = read_command(text)
        if command.name == HELP:
            print(format_help(command.payload.get("operation"), "en", PREFIX))
            return 0
        startup = load_startup(config, optional=True, no_sandbox=no_sandbox)
        receipt, succeeded = asyncio.run(_execute(startup, command))
    except Refusal as refusal:
        receipt, succeeded = refusal.as_json(), False
    if json or is_json_form(text):
        print_json(receipt)
    else:
        print(
            printable(redact(format_receipt(receipt, "en", PREFIX))),
            file=sys.stdout if receipt["ok"] else sys.stderr,
        )
    return 0 if succeeded else 1


async def _execute(startup: "Startup", command: "Command") -> tuple[dict[str, Any], bool]:
    """The receipt, and whether the run that this carried out, if any, has not failed."""
    from bot.domain.outcome import Outcome
    from bot.features.loops.operations import execute
    from bot.features.loops.terminal import run_queued_here
    from bot.runtime.operation import Actor
    from handlers.terminal import open_terminal, terminal_asker

    actor = Actor(terminal_asker("loops"), person=True)
    async with open_terminal(startup, show_progress) as terminal:
        worker = terminal.worker
        with worker.db.write() as session:
            receipt = execute(worker, session, actor, command.name, command.payload)
            run = run_queued_here(worker, session, receipt)
        if not run:
            return receipt, command.name != "validate" or receipt["valid"]
        await terminal.follow(run.id)
        with worker.db.write() as session:
            receipt |= execute(worker, session, actor, "read_run", {"run": receipt["run"]})
    return receipt | {"operation": command.name}, receipt["outcome"] in (None, Outcome.SUCCEEDED)


COMMANDS = [("loops", loops)]
