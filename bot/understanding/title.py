"""Names a request: one short line, and the type of its branch."""

import re

from bot.understanding.models import ChangeType
from bot.understanding.vocabulary import QUOTED, cues, verbs

MAX_LENGTH = 60
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?;](?:\s|$)|[。\n]|(?<![ -~])[!?;]|[!?](?![ -~])")
_FORM_FIELD = re.compile(r"^(?:[-*•]|\d+[.)、]|(?:task|title|任务|需求) ?:|†\W*) ?", re.IGNORECASE)
_EDGE = " ,:;.!?~-—"


def title_of(words: str, repo_spellings: list[str], opening: str) -> str:
    """Shorten the sentence that holds the ask, which starts with `opening`."""
    sentences = [
        _trim(sentence, repo_spellings) for sentence in _SENTENCE_END.split(words.replace(QUOTED, ""))
    ]
    sentences = [sentence for sentence in sentences if sentence]
    # A bare "please fix" says less than the report before it.
    asking = [sentence for sentence in sentences if opening in sentence.lower() and len(sentence) > 6]
    title = next(iter(asking or sentences), "")
    if len(title) > MAX_LENGTH:
        cut = title[:MAX_LENGTH]
        whole_words = cut.rpartition(" ")[0]
        title = (whole_words if len(whole_words) > MAX_LENGTH // 2 else cut[:-1]).rstrip(_EDGE) + "…"
    first = title.partition(" ")[0]
    return title[0].upper() + title[1:] if first.isascii() and first.isalpha() and first.islower() else title


def change_type_of(ask: str, prose: str) -> ChangeType:
    """Pick the commit type from the asking clause, and failing that from the whole message."""
    types = (name for text in (ask, prose) for name, pattern in verbs.CHANGE_TYPES if pattern.search(text))
    return next(types, "feat")


def _trim(sentence: str, repo_spellings: list[str]) -> str:
    sentence = " ".join(_FORM_FIELD.sub("", sentence.strip()).split())
    for spelling in repo_spellings:
        name = rf"[`\"“]?(?<![\w/-]){re.escape(spelling)}(?![\w/-])[`\"”]?"
        sentence = re.sub(
            rf"(?:^| )(?:in|to|for|from) (?:the )?{name}(?: repo\w*)?"
            r"(?=$|[,:]| (?:so|that|when\w*|and|please|to)\b)"
            rf"|^(?:repo: ?)?[\[【]?{name}(?:[\]】:]|$)|[给在] ?{name} ?(?:里面?|中)?(?! ?的)"
            rf"|{name} ?里?的 ?",
            "",
            sentence,
            count=1,
            flags=re.ASCII | re.IGNORECASE,
        )
    sentence = sentence.strip(_EDGE)
    while lead := cues.POLITE.match(sentence) or cues.FILLER.match(sentence):
        sentence = sentence[lead.end() :].lstrip(_EDGE)
    return cues.SOFT_END.sub("", sentence.rstrip("🙏吗")).strip(_EDGE)
