"""Telling a bare command from words that only sound like one.

Merging, approving and cancelling can't be undone, so no reading of a sentence decides them.
"""

import re

from bot.understanding.models import Kind
from bot.understanding.prose import normalise

MAX_LENGTH = 80
VERBS = {
    Kind.MERGE: "merge|合并",
    Kind.APPROVE: "approved?|同意|批准|(?<=/)lgtm",
    Kind.CANCEL: "cancel|stop|abort|取消|停止",
    Kind.REJECT: "reject(?:ed)?|(?<=/)deny|驳回|拒绝",
}
TASK = r"#?t\d{1,9}"
GAP = r"[\s,.:!。、]*+"


def bare_command(text: str) -> Kind | None:
    """The command that the message is, with at most a task and "please". `reject T4` takes a reason too."""
    said = _plain(text)
    ending = rf"{GAP}(?:{TASK}|it|this)?{GAP}(?:please|pls|thanks|吧|谢谢)?{GAP}"
    if len(text) <= MAX_LENGTH:
        for kind in VERBS:
            if re.fullmatch(_opening(kind) + ending, said):
                return kind
    return Kind.REJECT if re.match(rf"{_opening(Kind.REJECT)} ?{TASK}[\s,.:!。]", said) else None


def is_bare(kind: Kind, text: str) -> bool:
    """Whether a message that reads as `kind` may act as that."""
    if kind is Kind.REJECT:
        return re.match(rf"{_opening(kind)}(?![a-z])(?!\s*(?:{TASK})?\s*[?吗])", _plain(text)) is not None
    return kind not in VERBS or bare_command(text) is kind


def _opening(kind: Kind) -> str:
    return rf"(?:please|pls|请)?{GAP}(?:{TASK}{GAP})?/?(?:{VERBS[kind]})"


def _plain(text: str) -> str:
    """People paste a command with the marks that the bot's own hint has around it."""
    return normalise(text[:MAX_LENGTH]).lower().replace("*", "").replace("`", "").strip()
