"""Reads a whole message: its command or ask, its repo and its name."""

import re
from collections.abc import Sequence

from bot.domain.slug import Slug
from bot.understanding.allowlist import TOKEN, Allowlist
from bot.understanding.bare import bare_command, is_bare
from bot.understanding.commands import TASK_ID, details_of, plain_command, says_more, slash_command
from bot.understanding.intent import read_intent
from bot.understanding.mentions import (
    Choice,
    Mention,
    Weight,
    choose,
    choose_all,
    find_mentions,
    mask_mentions,
)
from bot.understanding.models import Kind, KnownRepo, Understood
from bot.understanding.prose import (
    clauses_of,
    language_of,
    mask_quotes,
    normalise,
    own_words,
    without_address,
)
from bot.understanding.title import change_type_of, title_of
from bot.understanding.vocabulary import QUOTED, REPO, TASK, commands, places

_WORK = (Kind.CHANGE, Kind.INSPECT, Kind.ONBOARD)
_LINK = re.compile(r"https?://[!-~]+")
_LONGEST_ANSWER = 300


def understand(
    text: str,
    repos: Sequence[KnownRepo],
    *,
    default_repo: str | None = None,
    bot_names: Sequence[str] = ("octo-code",),
) -> Understood:
    """Say what a message asks for. `default_repo` stands in when it names no repo."""
    allowlist = Allowlist(repos, bot_names)
    request = without_address(text, bot_names)
    words = own_words(request)
    unquoted = mask_quotes(words, keep=lambda quote: _may_be_repo(quote, allowlist))
    mentions = find_mentions(unquoted, allowlist)
    masked = _LINK.sub(QUOTED, mask_mentions(unquoted, mentions))
    command = bare_command(request)
    found_task = TASK_ID.search(normalise(request[:100]) if command else masked)
    prose = _with_standard_name(TASK_ID.sub(TASK, masked).lower(), bot_names)
    clauses = clauses_of(prose)

    work, ask = read_intent(prose, clauses, has_default=default_repo is not None)
    kind = command or slash_command(prose) or plain_command(clauses, ask) or work
    if not words and text.strip() and not request:
        kind = Kind.HELP  # a mention and nothing else
    choice = _repo_for(kind, mentions, allowlist, default_repo)
    choice = choose_all(unquoted, mentions, choice) if kind is Kind.CHANGE else choice
    opening = re.split(f"[{REPO}{QUOTED}{TASK}]", ask.core)[0].strip()[:12] if ask else ""
    title = title_of(
        words, sorted({found.name for found in mentions if choice.repo in found.repos})[:4], opening
    )
    details = details_of(kind, request)
    return Understood(
        kind=Kind.CLARIFY if choice.doubt else kind,
        language=language_of(masked if re.search(r"[^\W\d]", masked) else unquoted),
        text=request,
        title=title,
        repo=choice.repo,
        also_in=choice.also_in,
        slug=Slug.of(title) if kind in _WORK and choice.repo else None,
        change_type="chore" if kind is Kind.ONBOARD else change_type_of(ask.core if ask else "", prose),
        wanted=kind if choice.doubt else None,
        doubt=choice.doubt,
        unknown_name=choice.unknown_name,
        suggestions=choice.suggestions,
        task=_task_number(found_task, kind),
        amount=details.amount,
        argument=details.argument,
        bare=is_bare(kind, request),
        says_more=says_more(clauses),
        json=kind is Kind.DOCTOR and "--json" in prose,
    )


def answer(
    text: str,
    repos: Sequence[KnownRepo],
    suggestions: Sequence[str],
    *,
    bot_names: Sequence[str] = ("octo-code",),
) -> str | None:
    """Read a reply to "which repo?". Anything more than a choice of repo gives None."""
    reply = without_address(text, bot_names)
    if len(reply) > _LONGEST_ANSWER:
        return None
    reply = normalise(reply).lower()
    allowlist = Allowlist(repos, bot_names)
    named = [mention for mention in find_mentions(reply, allowlist) if mention.repos]
    for mention in reversed(named):
        reply = f"{reply[: mention.start]} {reply[mention.end :]}"
    rest = re.findall(r"[a-z0-9]+|[^\W\x00-\x7f]+|👍", commands.ANSWER_FILLER.sub(" ", reply))
    unsaid = [word for word in rest if not commands.YES.fullmatch(word)]
    if named:
        meant = {repo for mention in named for repo in mention.repos}
        if len(named) == 1 and len(meant) > 1:
            meant &= set(suggestions)
        corrects = unsaid in (["no"], ["不"], ["不对"]) and bool(re.match(r"(?:no|不对?),", reply))
        return meant.pop() if len(meant) == 1 and (not unsaid or corrects) else None
    if len(unsaid) == 1:
        number = int(unsaid[0]) if unsaid[0].isdecimal() else commands.ORDINALS.get(unsaid[0], 0)
    else:
        number = 1 if rest and not unsaid and len(suggestions) == 1 else 0
    return suggestions[number - 1] if 1 <= number <= len(suggestions) else None


def _repo_for(kind: Kind, mentions: Sequence[Mention], allowlist: Allowlist, default: str | None) -> Choice:
    if kind in _WORK:
        return choose(mentions, allowlist, default)
    if kind is Kind.DOCTOR and any(mention.weight > Weight.NONE for mention in mentions):
        return choose(mentions, allowlist, None)
    return Choice()


def _task_number(found: re.Match[str] | None, kind: Kind) -> int | None:
    """In a request, "T4 GPUs" names no task: an id opens the message or ends a phrase."""
    if not found:
        return None
    stands_alone = found.start() == 0 or places.PHRASE_END.match(found.string, found.end())
    return int(found[1]) if stands_alone or kind not in _WORK else None


def _may_be_repo(quote: str, allowlist: Allowlist) -> bool:
    if allowlist.lookup(quote):
        return True
    is_token = re.fullmatch(TOKEN, quote, re.ASCII | re.IGNORECASE)
    return bool(is_token) and allowlist.resembles(quote.lower(), placed=False, inside=False)


def _with_standard_name(prose: str, bot_names: Sequence[str]) -> str:
    """Drop later mentions of the bot, and call it what the vocabulary calls it."""
    for name in filter(None, bot_names):
        pattern = rf"(?<![\w-]){re.escape(name.lower())}(?![\w-])"
        prose = re.sub(pattern, "octo-code", prose, flags=re.ASCII)
    return re.sub(r"(?<!install )(?<!安装)(?<!安装 )@octo-code\b(?!-)", ",", prose, flags=re.ASCII).replace(
        "@octo-code", "octo-code"
    )
