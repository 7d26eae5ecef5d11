"""Names a request until the dispatcher has read it: one short line, and the type of its branch."""

import re
from collections.abc import Iterable

from bot.domain.details import ChangeType
from bot.understanding.plain import FLAGS, POLITE
from bot.understanding.prose import QUOTED

MAX_LENGTH = 60
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?;](?:\s|$)|[。\n]|(?<![ -~])[!?;]|[!?](?![ -~])")
_EDGE = " ,:;.!?~-—"
_TYPES: dict[ChangeType, str] = {
    "fix": r"fix\b|(?:[给在].{1,40}?)?修",
    "refactor": r"refactor\b|重构",
    "docs": r"(?:docs|document)\b",
    "test": r"test\b",
    "chore": r"(?:chore|bump)\b",
    "perf": r"perf\b",
}


def title_of(words: str, repo_spellings: Iterable[str] = ()) -> str:
    """Shorten the first sentence, without its "please" and its "in REPO"."""
    sentences = (each.strip(_EDGE) for each in _SENTENCE_END.split(words.replace(QUOTED, "")))
    title = re.sub(rf"^{POLITE}|,? (?:please|pls)$", "", next(filter(None, sentences), ""), flags=FLAGS)
    for spelling in repo_spellings:
        name = rf"[`\"“]?(?<![\w/-]){re.escape(spelling)}(?![\w/-])[`\"”]?"
        place = rf" (?:in|to|for) (?:the )?{name}(?: repo)?(?=$|[,:]| (?:so|that|when|but|on)\b)"
        title = re.sub(rf"{place}|^[给在] ?{name} ?(?:里面?|中)?(?! ?的)", "", title, count=1, flags=FLAGS)
    title = " ".join(title.split()).strip(_EDGE)
    if len(title) > MAX_LENGTH:
        cut = title[:MAX_LENGTH]
        whole_words = cut.rpartition(" ")[0]
        title = (whole_words if len(whole_words) > MAX_LENGTH // 2 else cut[:-1]).rstrip(_EDGE) + "…"
    first = title.partition(" ")[0]
    return title[0].upper() + title[1:] if first.isascii() and first.isalpha() and first.islower() else title


def change_type_of(title: str) -> ChangeType:
    """Give the commit type that the title opens with, or else `feat`."""
    return next((name for name, word in _TYPES.items() if re.match(word, title, FLAGS)), "feat")
