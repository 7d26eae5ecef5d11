"""Each feature's own handlers, in a folder of its name. Only those of registered features are loaded.

| Module | Lists | Of |
|---|---|---|
| `cli` | `COMMANDS` | a name and a function; it must import little, as every start loads it |
| `demo` | `STORIES`, `FIRST_CALLS` | functions that `--story` plays; calls that `--console` makes first |
| `chat` | `READERS` | functions that are given a turn, and tell whether they have answered it |
| `console` | `ROUTES`, `SECTIONS`, `TEMPLATES` | routes; a path and a text key for the menu; folders |
| `webhook` | `WEBHOOKS` | a path and a function that is given the worker and the request |
| `mcp` | `INSTRUCTIONS` | paragraphs for the client's model |
"""

import functools
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from bot.app.features import REGISTERED


@functools.cache
def provided(module: str, listing: str) -> list[Any]:
    """Join the lists of this name from every registered feature that has such a module."""
    folders = [f"{__name__}.{name}" for name in REGISTERED]
    found = [f"{each}.{module}" for each in folders if find_spec(each) and find_spec(f"{each}.{module}")]
    return [item for each in found for item in getattr(import_module(each), listing, ())]
