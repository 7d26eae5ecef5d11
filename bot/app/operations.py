"""The one table of operations, which chat, the console, the terminal and MCP all read."""

import functools
import importlib
import pkgutil
from typing import Any

from sqlalchemy.orm import Session

from bot.app import commands
from bot.app.context import CommandContext
from bot.runtime.executor import run_operation
from bot.runtime.feature import features
from bot.runtime.operation import Actor, Caller, Operation, Receipt, Refusal
from bot.runtime.worker import Worker
from bot.store.tables import Run


@functools.cache
def operations() -> dict[str, Operation]:
    """Collect, by full name, what the files in `commands/` and the features define."""
    modules = pkgutil.iter_modules(commands.__path__, f"{commands.__name__}.")
    defined = [each for module in modules for each in vars(importlib.import_module(module.name)).values()]
    defined += [operation for feature in features() for operation in feature.operations]
    table: dict[str, Operation] = {}
    for each in defined:
        if isinstance(each, Operation) and table.setdefault(each.full_name, each) is not each:
            raise ValueError(f"Two operations are named {each.full_name}. Rename one of them.")
    return table


def operations_for(caller: Caller) -> dict[str, Operation]:
    return {name: operation for name, operation in operations().items() if caller in operation.callers}


def execute(worker: Worker, session: Session, actor: Actor, name: str, payload: Any) -> Receipt:
    """Run the operation of this name, inside the caller's write transaction."""
    if name not in operations():
        raise Refusal("not_found", "There is no such operation. See `help`.")
    return run_operation(worker, session, actor, operations()[name], payload)


def execute_as(context: CommandContext, caller: Caller, name: str, payload: Any) -> str | None:
    """Run a command as a message's writer, and give its answer."""
    actor = Actor(
        context.asker,
        # The webhook's sender can name any user.
        person=context.asker.via != "webhook" and caller is not Caller.DISPATCHER,
        language=context.request.language,
        quoted_id=context.quoted_id,
        caller=caller,
        request=context.request,
        key=context.key,
        own_repo=context.own_repo,
    )
    receipt = execute(context.worker, context.session, actor, name, payload)
    if "runId" in receipt:
        context.run = context.session.get_one(Run, receipt["runId"])
    return receipt.get("text")
