"""How a command's output differs between two commits, without what differs from run to run."""

import re
from difflib import SequenceMatcher, unified_diff

WORD = re.compile(r"\w+|\s+|.")
NOISE = "…"


def real_difference(before: str, before_again: str, after: str) -> str:
    """Give a unified diff from `before` to `after`. Empty if they differ only where the two old runs do."""
    old, again, new = (text.splitlines() for text in (before, before_again, after))
    # For each line that is not steady, a pattern that any of its versions fits.
    shapes: list[tuple[str, re.Pattern[str]]] = []
    for tag, start, end, other_start, other_end in SequenceMatcher(None, old, again).get_opcodes():
        if tag == "replace" and end - start == other_end - other_start:
            shapes += map(_shape, old[start:end], again[other_start:other_end])
    unsteady = set(old) ^ set(again)

    def steady(lines: list[str]) -> list[str]:
        shaped = (next((text for text, shape in shapes if shape.fullmatch(line)), line) for line in lines)
        return [line for line in shaped if line not in unsteady]

    old, new = steady(old), steady(new)
    # Lines that come in any order on the base say nothing by their order.
    if old != steady(again) and sorted(old) == sorted(new):
        return ""
    return "\n".join(list(unified_diff(old, new, n=2, lineterm=""))[2:])


def _shape(first: str, second: str) -> tuple[str, re.Pattern[str]]:
    """The line with its changing words left out, as text and as a pattern."""
    words, others = WORD.findall(first), WORD.findall(second)
    if len(words) != len(others):
        return first, re.compile(f"{re.escape(first)}|{re.escape(second)}")
    kept = [word if word == other else None for word, other in zip(words, others, strict=True)]
    text = "".join(NOISE if word is None else word for word in kept)
    return text, re.compile("".join(r"\w*+" if word is None else re.escape(word) for word in kept))
