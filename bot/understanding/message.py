"""Reads a whole message, as far as rules can: its command or plain request, its repo and its name."""

import re
from collections.abc import Sequence
from typing import Any

from bot.domain.slug import Slug
from bot.understanding.allowlist import Allowlist
from bot.understanding.commands import TASK, read_command
from bot.understanding.models import Kind, KnownRepo, Understood
from bot.understanding.plain import FLAGS, read_plain_request
from bot.understanding.prose import language_of, mask_quotes, own_words, without_address, without_last_mention
from bot.understanding.title import change_type_of, title_of

_WORK = (Kind.CHANGE, Kind.INSPECT, Kind.ONBOARD)
_TASK_ID = re.compile(rf"(?<![\w./-]){TASK}(?![/-]|\.\w)", FLAGS)
_ADDRESSED_TO_TASK = re.compile(rf"{TASK} ?:", FLAGS)


def understand(
    text: str,
    repos: Sequence[KnownRepo],
    *,
    default_repo: str | None = None,
    bot_names: Sequence[str] = ("octo-code",),
) -> Understood:
    """Say what a message asks for, and whether that is sure. `default_repo` stands in if it names none."""
    allowlist, request = Allowlist(repos), without_address(text, bot_names)
    words = own_words(request)
    prose = mask_quotes(words, keep=lambda quote: bool(allowlist.lookup(quote)))
    named = [token for token in allowlist.tokens(prose) if token.repos]
    tasks = tuple(dict.fromkeys(int(number) for number in _TASK_ID.findall(prose)))
    default = default_repo if any(repo.name == default_repo for repo in repos) else None

    read: dict[str, Any] = {"kind": Kind.HELP, "sure": True}  # a mention and nothing else
    if request or not text.strip():
        read = read_command(without_last_mention(request, bot_names), allowlist) or {}
    if not read and (addressed := _ADDRESSED_TO_TASK.match(prose)):
        read = {"kind": Kind.CHANGE, "task": int(addressed[1]), "sure": False}
    read = read or read_plain_request(prose, allowlist, default) or {"kind": Kind.CHAT, "sure": False}
    if read["kind"] in _WORK and tasks:
        read["sure"] = False
    if read["kind"] is Kind.ONBOARD and not read.setdefault("repo", default):
        read |= {"kind": Kind.CLARIFY, "wanted": Kind.ONBOARD}

    title = title_of(words, sorted({token.text for token in named})[:4])
    unnamed = prose
    for token in reversed(named):
        unnamed = unnamed[: token.start] + unnamed[token.end :]
    return Understood(
        **read,
        language=language_of(re.sub(r"https?://[!-~]+", "", unnamed).strip() or prose),
        text=request,
        title=title,
        slug=Slug.of(title) if read["kind"] in _WORK and read.get("repo") else None,
        change_type=change_type_of(title),
        named_repos=tuple(dict.fromkeys(repo for token in named for repo in token.repos)),
        named_tasks=tasks,
    )
