"""The one table of operations, which chat, the console, the terminal and MCP all read."""

import functools
import importlib
import pkgutil
from typing import Any

from sqlalchemy.orm import Session

from bot.app import commands
from bot.runtime.executor import run_operation
from bot.runtime.feature import features
from bot.runtime.operation import Actor, Caller, Operation, Receipt, Refusal
from bot.runtime.worker import Worker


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
