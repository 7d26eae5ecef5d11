"""Recognises the control commands, in slash form and in plain words."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bot.understanding.models import Kind
from bot.understanding.prose import Clause, clauses_of, normalise
from bot.understanding.vocabulary import REPO, commands, cues

TASK_ID = re.compile(r"(?<![\w./-])#?[tT](\d{1,9})(?![\w/-]|\.\w)", re.ASCII)
_SLASH = re.compile(r"/([a-z][a-z_-]*|[\u4e00-\u9fff]+)(?![\w/]|\.\w)", re.ASCII)
_PUNCTUATION = " \t\n,，.。:：;；!！-—、\u3000"
_FIRST_BREAK = re.compile(r"[,，.。:：;；!！\n—]| - ")


class Details(NamedTuple):
    amount: float | None = None
    argument: str = ""


def slash_command(prose: str) -> Kind | None:
    found = _SLASH.match(prose)
    if not found:
        return None
    if found[1] in commands.SLASH:
        return commands.SLASH[found[1]]
    # "/health returns 500" starts with a route.
    return None if commands.ROUTE_SUBJECT.match(prose, found.end()) else Kind.HELP


def plain_command(clauses: Sequence[Clause], ask: Clause | None) -> Kind | None:
    """Find a command that is written in plain words.

    Beside an ask for work, a command must open the message or be that ask.
    """
    spoken = [clause for clause in clauses if clause.core] or clauses
    for clause in [spoken[0], ask] if ask else spoken:
        kind = _command_of(clause)
        if kind is None:
            continue
        if kind in commands.ACTS and clause.question and not clause.polite and kind is not Kind.RETRY:
            continue
        if kind is Kind.REJECT and cues.NOT_YET.match(clause.whole):
            continue
        others = [other for other in clauses if other is not clause]
        if kind in (Kind.APPROVE, Kind.MERGE) and any(
            commands.RESERVATION.search(other.whole) for other in others
        ):
            continue
        if kind is Kind.APPROVE and any(
            _command_of(other) is Kind.MERGE and not other.question for other in others
        ):
            return Kind.MERGE
        # "Status: fix the dot in octo-web" has a heading, and "LGTM, now add X to octo-web" a new request.
        names_work = ask and any(REPO in other.whole for other in others)
        if not names_work or kind in (Kind.CANCEL, Kind.REJECT, Kind.RETRY):
            return kind
    return None


def says_more(clauses: Sequence[Clause]) -> bool:
    """Whether a message holds anything besides commands and thanks."""
    return any(
        clause.core and not (_command_of(clause, alone=True) or is_pleasantry(clause.whole))
        for clause in clauses
    )


def is_pleasantry(text: str) -> bool:
    """Whether the text is thanks or praise, and nothing else."""
    return len(text) < 100 and commands.PLEASANTRY.fullmatch(text.lower()) is not None


def _command_of(clause: Clause, *, alone: bool = False) -> Kind | None:
    """`alone`: only if no reason or hint follows it in the clause."""
    if clause.question and commands.ASKS_IF_DONE.fullmatch(clause.core):
        return Kind.STATUS
    for kind, pattern in commands.PLAIN.items():
        forms = [clause.core, cues.SOFT_END.sub("", clause.whole)]
        if kind is Kind.RETRY:
            forms = [commands.AMOUNT.sub("", form.replace("$", " $")).strip() for form in forms]
        if kind in (Kind.RETRY, Kind.REJECT, Kind.CANCEL) and not alone:
            head, *tail = commands.REASON.compiled.split(forms[0], maxsplit=1)
            # "Retry with backoff in octo-server" is a feature.
            if tail and (REPO not in tail[0] or tail[0].startswith(("because", "因为"))):
                forms.append(head)
        if any(pattern.fullmatch(form.strip()) for form in forms):
            return kind
    return None


def details_of(kind: Kind, text: str) -> Details:
    """Take a retry's amount and hint, or a rejection's reason, from the text as typed."""
    if kind not in (Kind.RETRY, Kind.REJECT):
        return Details()
    head, rest = text[:200], text[200:]
    amount = None
    if kind is Kind.RETRY and (found := _amount_in(head)):
        amount = float(normalise(found[1] or found[2]).replace(",", ""))
        head = head[: found.start()] + head[found.end() :]
    if task := TASK_ID.search(head, 0, 30):
        head = head[: task.start()] + head[task.end() :]
    return Details(amount, (_without_command(kind, head) + rest).lstrip(_PUNCTUATION).strip())


def _amount_in(head: str) -> re.Match[str] | None:
    """Money inside a hint, as in "retry, the price should be $10", raises no cap."""
    for found in commands.AMOUNT.finditer(head):
        before = normalise(TASK_ID.sub("", head[: found.start()])).lower()
        last = _FIRST_BREAK.split(before.rstrip(_PUNCTUATION))[-1].strip(" /")
        opens = last in commands.SLASH or not _without_command(Kind.RETRY, last)
        if opens or commands.BUDGET.search(found[0]) or commands.BUDGET.search(last):
            return found
    return None


def _without_command(kind: Kind, head: str) -> str:
    """Cut out the longest stretch that says the command; what stands before or after it is the argument."""
    head = head.lstrip(_PUNCTUATION)
    if slash := re.match(r"[/／]\S*?(?=[\s,，:：]|$)", head):
        return head[slash.end() :]
    starts = [0, *(found.end() for found in _FIRST_BREAK.finditer(head))]
    for start in starts[:4]:
        for end in range(min(len(head), start + 60), start, -1):
            if head[end - 1 : end + 1].isascii() and head[end - 1 : end + 1].isalpha() and end < len(head):
                continue
            said = clauses_of(normalise(head[start:end]).lower())
            if len(said) == 1 and any(
                commands.PLAIN[kind].fullmatch(form) for form in (said[0].whole, said[0].core)
            ):
                before = head[:start] if any(c.core for c in clauses_of(head[:start].lower())) else ""
                after = head[end:] if head[end:].strip(_PUNCTUATION + "?？") else ""
                return f"{before}{after}" if after else before.rstrip(_PUNCTUATION)
    return head
