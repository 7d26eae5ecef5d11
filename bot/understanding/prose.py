"""Separates a person's own words from the address, code, traces and quotes around them."""

import re
import unicodedata
from collections.abc import Callable, Sequence

from bot.domain.request import Language

# Stands for quoted text or code.
QUOTED = "¤"
HAN = "\u3400-\u9fff"

# People put the ask before or after what they paste. Reading only both ends bounds the work of every rule.
_HEAD, _TAIL = 2000, 600
_ADDRESS_SPAN = 200

_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe0f\ufeff\ud800-\udfff]")
_SAME_MARK = str.maketrans("’‘‐‑–\t", "''--- ", QUOTED + "\r")
_FENCE = re.compile(r"(```|~~~).*?(?:\1|\Z)", re.DOTALL)
_PASTED_LINE = re.compile(
    r"\s*(?:>|\$ |at \S+ ?\(|at \S+:\d|File \"|Traceback |goroutine \d|panic: |Caused by|npm (?:ERR|WARN)|@@ "
    r"|--- |\+\+\+ |[\w.]*(?:Error|Exception): |\[?\d{4}[-/]\d\d[-/]\d\d[ T]\d"
    r"|(?-i:\[?(?:ERROR|WARN|INFO|DEBUG|FATAL|FAIL)\b)"
    r"|\S+\.\w+:\d+\S*(?: \+0x\w+)?$|[\w./-]+\.[\w(*).]+\([^()]*\)$)|(?: {4}|\t)\s*[^-*\d\s]",
    re.ASCII | re.IGNORECASE,
)
_EMPHASIS = re.compile(r"(?<![\w/.])__?([a-z0-9]+(?:-[a-z0-9]+)+)__?(?!\w)", re.ASCII | re.IGNORECASE)
_QUOTE = re.compile(
    r"`([^`\n]*)`|\"([^\"\n]*)\"|“([^“”\n]*)”|「([^「」\n]*)」|『([^『』\n]*)』"
    r"|(?<![A-Za-z0-9])'([^'\n]*)'(?![A-Za-z0-9])"
)
_HAN = re.compile(f"[{HAN}]")
_ENGLISH_WORD = re.compile(r"(?<![\w./@-])[A-Za-z']+(?![\w/-])", re.ASCII)


def normalise(text: str) -> str:
    """Fold full-width forms, odd spaces and look-alike marks."""
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).translate(_SAME_MARK)


def normalise_with_positions(text: str) -> tuple[str, list[int]]:
    """Normalise a text, and map each position in the result to the one in the text as it was typed."""
    folded = [normalise(character) for character in text]
    return "".join(folded), [index for index, piece in enumerate(folded) for _ in piece] + [len(folded)]


def without_address(text: str, bot_names: Sequence[str]) -> str:
    """Drop a leading "@bot", "bot:", "use bot to" or "用bot", and leave the rest as typed."""
    head, origin = normalise_with_positions(text[:_ADDRESS_SPAN])
    names = "|".join(re.escape(normalise(name)) for name in sorted(bot_names, key=len, reverse=True) if name)
    name = rf"(?:{names or '(?!)'})(?![\w/'-]|\.\w)"
    address = re.compile(
        rf"\s*(?:(?:please |can you |could you )?(?:use|ask|have|get) @?{name},? to\b"
        rf"|(?:请|麻烦|帮我)?(?:使?用|让) ?@?{name} ?来?"
        rf"|(?:(?:hi|hey|hello)[ ,]+)?(?:@{name}|{name}"
        r"(?= ?[:,]| /|\s*$| ?[帮请]| (?:please|status|cancel|help|doctor)\b)))[\s:,]*",
        re.ASCII | re.IGNORECASE,
    )
    end = 0
    while found := address.match(head, end):
        end = found.end()
    return text[origin[end] :].strip()


def without_last_mention(text: str, bot_names: Sequence[str]) -> str:
    """Drop the "@bot" that some people put after a command."""
    for name in filter(None, bot_names):
        text = text.removesuffix(f"@{name}").rstrip()
    return text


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
