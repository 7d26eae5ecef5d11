"""Picking the lines of a program's output that say why it failed."""

import re

CAUSE = re.compile(
    r"(?i)not found|no such file|no module named|cannot find|can't find|could not|unable to|failed to|denied"
    r"|refused|unsatisfiable|no solution|no rule to make"
    r"|\bERR_\w+|^\W*(?:npm )?(?:fatal|\w*error|\w*exception)\b"
)
# Advice and stack frames, which follow a cause and look like one.
NOISE = re.compile(
    r"(?i)^\W*(?:at |warn|\[warn)|re-run|full stack trace|complete log|help \d|^\W*\w*error\W*$"
)
# What Gradle ends every failure with.
ADVICE = re.compile(r"\* Try:|[>*]? ?(?:Run with --|Get more help at)")
COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
SEARCHED_LINES = 2000


def cause_of(output: str, lines: int = 6) -> str:
    """The first lines that name an error, and then the last ones, in their own order."""
    said = [COLOUR.sub("", line[:400]).rstrip() for line in output.splitlines()[-SEARCHED_LINES:]]
    said = list(dict.fromkeys(line for line in said if line and not ADVICE.match(line)))
    errors = [index for index, line in enumerate(said) if CAUSE.search(line) and not NOISE.search(line)]
    chosen = dict.fromkeys([*errors[: lines - 2], *reversed(range(len(said)))])
    return "\n".join(said[index] for index in sorted(list(chosen)[:lines]))
