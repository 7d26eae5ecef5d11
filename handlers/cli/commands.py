"""The commands of the table of operations, such as `status`, in the terminal."""

import asyncio
import inspect
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import App, Parameter

from handlers.cli.ask import print_answer
from handlers.cli.options import (
    ConfigFile,
    Json,
    NoSandbox,
    load_startup,
    only_given,
    print_json,
    require_database,
    show_progress,
)

if TYPE_CHECKING:
    from bot.runtime.operation import Operation
    from handlers.terminal import Answer


def add_commands(app: App) -> None:
    """Add each command that has words, unless the command line has one of its own by that name."""
    from bot.app.operations import operations_for
    from bot.runtime.operation import Caller

    for name, operation in operations_for(Caller.TERMINAL).items():
        if operation.words and name not in app:
            names = list(dict.fromkeys([name, operation.words.en]))
            app.command(_as_function(operation), name=names, help=operation.about)


def call(
    name: str,
    config: Path | None,
    payload: dict[str, Any],
    *,
    by: str | None = None,
    no_sandbox: bool = False,
) -> "Answer":
    """Run a command as the terminal's user. `by` is the name that others read in place of the login name."""
    from bot.app.operations import operations
    from handlers.terminal import run_command, terminal_asker

    startup = load_startup(config, optional=True, no_sandbox=no_sandbox)
    if operations()[name].right != "read" and "repo" not in payload:
        require_database(startup)
    asker = terminal_asker(uuid.uuid4().hex)
    asker = asker.model_copy(update={"name": by or asker.name})
    return asyncio.run(run_command(startup, show_progress, asker, name, payload))


def _as_function(operation: "Operation") -> Callable[..., int]:
    """Make a function that has a parameter for each field of the operation's input."""
    from bot.runtime.operation import Refusal

    def run(
        *values: str | None,
        no_sandbox: NoSandbox = False,
        config: ConfigFile = None,
        json: Json = False,
        **named: str | None,
    ) -> int:
        payload = only_given(dict(zip(fields, values, strict=False)) | named)
        try:
            answer = call(operation.full_name, config, payload, no_sandbox=no_sandbox)
        except Refusal as refusal:
            if json:
                print_json(refusal.as_json())
            else:
                show_progress(refusal.message)
            return 1
        return print_answer(answer, json)

    fields = operation.input.model_fields
    parameters = [
        inspect.Parameter(
            name,
            inspect.Parameter.POSITIONAL_OR_KEYWORD,
            default=None,
            annotation=Annotated[str | None, Parameter(help=field.description, required=field.is_required())],
        )
        for name, field in fields.items()
    ]
    parameters += [
        each for each in inspect.signature(run).parameters.values() if each.kind is each.KEYWORD_ONLY
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
