"""Separates a person's own words from the address, code, traces and quotes around them."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

from bot.understanding.models import Language
from bot.understanding.vocabulary import HAN, QUOTED, REPO, TASK, cues, phrases

# People put the ask before or after what they paste. Reading only both ends bounds the work of every rule.
_HEAD, _TAIL = 2000, 600
_ADDRESS_SPAN = 200

_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe0f\ufeff\ud800-\udfff]")
_SAME_MARK = str.maketrans("’‘‐‑–\t", "''--- ", REPO + QUOTED + TASK + "\r")
_FENCE = re.compile(r"(```|~~~).*?(?:\1|\Z)", re.DOTALL)
_PASTED_LINE = phrases(
    r"\s*(?:>|\$ |at \S+ ?\(|at \S+:\d|File \"|Traceback |goroutine \d|panic: |Caused by|npm (?:ERR|WARN)|@@ "
    r"|--- |\+\+\+ )",
    r"\s*(?:[\w.]*(?:Error|Exception): |\[?\d{4}[-/]\d\d[-/]\d\d[ T]\d"
    r"|(?-i:\[?(?:ERROR|WARN|INFO|DEBUG|FATAL|FAIL)\b))",
    r"\s*(?:\S+\.\w+:\d+\S*(?: \+0x\w+)?$|[\w./-]+\.[\w(*).]+\([^()]*\)$)|(?: {4}|\t)\s*[^-*\d\s]",
)
_EMPHASIS = re.compile(r"(?<![\w/.])__?([a-z0-9]+(?:-[a-z0-9]+)+)__?(?!\w)", re.ASCII | re.IGNORECASE)
_QUOTE = re.compile(
    r"`([^`\n]*)`|\"([^\"\n]*)\"|“([^“”\n]*)”|「([^「」\n]*)」|『([^『』\n]*)』"
    r"|(?<![A-Za-z0-9])'([^'\n]*)'(?![A-Za-z0-9])"
)
_CLAUSE_END = re.compile(
    r"((?:[,;!?。\n]|[.:](?![A-Za-z0-9/])|(?<![A-Za-z0-9]):|(?<=[a-z]):|\s-+\s|—|[()]| but "
    r"|(?<=alone) and )+)"
)
_EDGE = re.compile(rf"^(?:[^\w{REPO}{QUOTED}{TASK}@$]|\d+(?:、|$))+|[^\w{REPO}{QUOTED}{TASK}$]+$")
_HAN = re.compile(f"[{HAN}]")
_ENGLISH_WORD = re.compile(r"(?<![\w./@-])[A-Za-z']+(?![\w/-])", re.ASCII)


class Clause(NamedTuple):
    whole: str
    core: str
    """What is left without greetings, politeness and a leading "in <repo>"."""
    polite: bool
    question: bool


def normalise(text: str) -> str:
    """Fold full-width forms, odd spaces and look-alike marks."""
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).translate(_SAME_MARK)


def without_address(text: str, bot_names: Sequence[str]) -> str:
    """Drop a leading "@bot", "bot:", "use bot to" or "用bot", and leave the rest as typed."""
    folded = [normalise(character) for character in text[:_ADDRESS_SPAN]]
    origin = [index for index, piece in enumerate(folded) for _ in piece] + [len(folded)]
    names = "|".join(re.escape(normalise(name)) for name in sorted(bot_names, key=len, reverse=True) if name)
    name = rf"(?:{names or '(?!)'})(?![\w/'-]|\.\w)"
    address = phrases(
        rf"\s*(?:(?:please |can you |could you )?(?:use|ask|have|get) @?{name},? to\b"
        rf"|(?:请|麻烦|帮我)?(?:使?用|让) ?@?{name} ?来?"
        rf"|(?:(?:hi|hey|hello)[ ,]+)?(?:@{name}|{name}"
        r"(?= ?[:,]| /|\s*$| ?[帮请]| (?:please|status|cancel|help|doctor)\b)))[\s:,]*"
    )
    head, end = "".join(folded), 0
    while found := address.match(head, end):
        end = found.end()
    return text[origin[end] :].strip() if end else text.strip()


def own_words(text: str) -> str:
    """Return the normalised text without fenced code, traces and quoted lines."""
    unfenced = _FENCE.sub(f" {QUOTED}\n", text)
    if len(unfenced) > _HEAD + _TAIL:
        # The tail starts at a line or a sentence, so that half of one is never taken for an order.
        tail = re.split(r"\n|\. |。", unfenced[-_TAIL:], maxsplit=1)[1:]
        unfenced = "\n".join([unfenced[:_HEAD], *tail])
    first, *rest = unfenced.split("\n")
    lines = [] if first.startswith(">") else [first]
    lines += [line for line in rest if not _PASTED_LINE.match(line)]
    prose = QUOTED.join(normalise(part) for part in "\n".join(lines).split(QUOTED))
    return re.sub(r" +", " ", _EMPHASIS.sub(r"\1", prose.replace("**", ""))).strip()[: _HEAD + _TAIL]


def mask_quotes(prose: str, keep: Callable[[str], bool]) -> str:
    """Hide what is quoted, except that `keep` may unwrap a quoted name."""

    def mask(quote: re.Match[str]) -> str:
        inside = quote[quote.lastindex or 0]
        return inside if keep(inside) else QUOTED

    return _QUOTE.sub(mask, prose)


def language_of(prose: str) -> Language:
    """Detect the language. A few characters mean Chinese, which borrows many English words."""
    characters = len(_HAN.findall(prose))
    return "zh" if characters and characters >= len(_ENGLISH_WORD.findall(prose)) * 0.6 else "en"


def clauses_of(prose: str) -> list[Clause]:
    pieces = [*_CLAUSE_END.split(prose), ""]
    wholes = ((_EDGE.sub("", piece), end) for piece, end in zip(pieces[::2], pieces[1::2], strict=True))
    return [_clause(whole, "?" in end) for whole, end in wholes if whole]


def _clause(whole: str, question: bool) -> Clause:
    core = cues.SOFT_END.sub("", whole)
    polite = bool(re.search(r"please|pls|plz", whole[len(core) :]))
    while lead := cues.POLITE.match(core) or cues.FILLER.match(core) or cues.LOCATOR.match(core):
        polite = polite or lead.re is cues.POLITE.compiled
        core = core[lead.end() :].lstrip(" ]】")
    return Clause(whole, core, polite, question)
