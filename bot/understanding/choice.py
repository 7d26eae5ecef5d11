"""Reads the answer to "which repo?"."""

from collections.abc import Sequence

from bot.understanding.allowlist import Allowlist
from bot.understanding.models import KnownRepo
from bot.understanding.prose import normalise

MAX_LENGTH = 300
YES = ("y", "yes", "ok", "对", "对的", "是", "是的")


def chosen_repo(reply: str, repos: Sequence[KnownRepo], offered: Sequence[str]) -> str | None:
    """Give the repo if the reply is only its name, its number among those offered, or a yes to the one."""
    word = normalise(reply[:MAX_LENGTH]).lower().strip(" \n`*\"'“”.!。")
    if len(named := Allowlist(repos).lookup(word)) == 1:
        return named[0]
    if word in YES:
        return offered[0] if len(offered) == 1 else None
    return {str(number): name for number, name in enumerate(offered, 1)}.get(word)
