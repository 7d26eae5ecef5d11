"""Reading the complaints of linters, type checkers and compilers from a gate's output."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import BaseModel

MAX_DIAGNOSTICS = 20_000
MAX_LINE = 1000
MAX_MESSAGE = 300

ESCAPES = re.compile(r"\x1b(?:\[[0-9;]*[A-Za-z]|\(B|\]8;[^\x1b\x07]*(?:\x1b\\|\x07))")
# What turbo (`web:lint: `) and pnpm (`apps/web lint: `) put before each line of a package.
PREFIX = re.compile(r"(?:([@\w./-]+):[a-zA-Z][\w:-]*|([@\w.-]+(?:/[\w.-]+)*) [a-z][\w:-]*):(?: |$)")
TASK = re.compile(r"lint|check|type|tsc|build|format|fmt|compile|prettier|biome")
LEVEL = re.compile(r"(?:\[ant:\w+\] )?\[(ERROR|WARN|WARNING)\] |([ew]): |vet: ")
WARNING_LEVELS = ("[warn] ", "[warning] ", "w: ")
PATH = r"""(?P<file>[^\s:'"`=]+\.[A-Za-z]\w*)"""
# The place and the message on one line.
LINES = [
    re.compile(shape)
    for shape in (
        rf"{PATH}\((?P<line>\d+),\d+\): (?P<message>.+)",  # tsc
        rf"{PATH}:\[(?P<line>\d+)(?:,\d+)?\] (?P<message>.+)",  # Maven
        rf"{PATH}: \((?P<line>\d+), \d+\):? (?P<message>.+)",  # Kotlin 1
        rf"\s*{PATH}:(?P<line>\d+):\d+ - (?P<message>.+)",  # pyright, tsc --pretty
        rf"{PATH}:(?P<line>\d+)(?::\d+)? (?P<message>\S+)(?: +FIXABLE)? +━+",  # Biome
        rf"{PATH} (?P<message>format|organizeImports|parse|assist\S*)(?: +FIXABLE)? +━+",
        rf"{PATH}:(?P<line>\d+)(?::\d+:?|:) (?P<message>.+)",  # most others
        rf"{PATH}: (?P<message>error: .+)",  # mypy, of a whole file
        rf"\[error\] {PATH}: (?P<message>.+)",  # Prettier
        rf"(?:\[warn\]|[Ww]ould reformat:?) {PATH}",  # Prettier, Black, Ruff
        rf"Diff in {PATH}(?::| at line )(?P<line>\d+):",  # rustfmt
    )
]
# The message, and its place on the next line: Ruff, rustc, Clippy and oxlint.
POINTER = re.compile(rf"\s*(?:--> |[,╭][-─]\[){PATH}:(?:cell \d+:)?(?P<line>\d+):\d+\]?")
# ESLint names a file, and then lists its rows.
HEADING = re.compile(PATH)
ROW = re.compile(r"\s*(?P<line>\d+):\d+\s+(?P<message>(?:error|warning)\b.+)", re.IGNORECASE)

ASIDE = re.compile(r"(?:note|help|info|information|hint)\b[:\[]", re.IGNORECASE)
WARNING = re.compile(r"warning\b|[!⚠iℹ] ", re.IGNORECASE)
WARNINGS_FAIL = re.compile(
    r"-(?:max-|deny-|error-on-|-)warnings|(?:too many|maximum number of) warnings|-Werror"
    r"|You have \d+ Checkstyle violation"
)
CRASH = re.compile(
    r"(?:command not found|: not found)$|^Traceback \(most recent|^panic: |^Oops! Something went wrong"
    r"|^(?:FATAL ERROR|Segmentation fault|Killed$|ruff failed)|INTERNAL ERROR|^thread '.*panicked"
    r"|^(?:\w*Error|Error \[\w+\]): (?!command finished|Process completed)|^error TS\d+"
)
HIDES_SOME = re.compile(r"Diagnostics not shown|only showing the first \d+|: too many errors$")


class Diagnostic(BaseModel, frozen=True):
    file: str  # as printed, so relative to where the tool ran
    line: int = 0
    message: str
    package: str = ""  # whose script printed it, in a workspace
    warning: bool = False  # it doesn't make the gate red

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{self.package} {place}: {self.message}".lstrip()


def read_diagnostics(command: str, output: str, roots: Sequence[Path]) -> list[Diagnostic]:
    """Parse why a gate is red. Empty unless that is known in full: no tool crashed or left some out."""
    streams = _streams(output, roots)
    if any(CRASH.search(line) or HIDES_SOME.search(line) for lines in streams.values() for line in lines):
        return []
    found = [each for package, lines in streams.items() for each in _read(package, lines)]
    if WARNINGS_FAIL.search(command) or WARNINGS_FAIL.search(output):
        found = [each.model_copy(update={"warning": False}) for each in found]
    return found if len(found) <= MAX_DIAGNOSTICS and not all(each.warning for each in found) else []


def files_with_errors(output: str, roots: Sequence[Path]) -> set[str]:
    streams = _streams(output, roots).items()
    return {each.file for package, lines in streams for each in _read(package, lines) if not each.warning}


def _streams(output: str, roots: Sequence[Path]) -> dict[str, list[str]]:
    """The lines of each package, which come mixed where scripts run side by side."""
    output = ESCAPES.sub("", output)
    for root in sorted(map(str, roots), key=len, reverse=True):
        output = output.replace(f"file://{root}/", "").replace(f"{root}/", "")
    streams: dict[str, list[str]] = {}
    for whole in output.splitlines():
        line, package = whole[:MAX_LINE].rstrip(), ""
        if prefix := PREFIX.match(line):
            name = prefix[1] or prefix[2]
            if TASK.search(prefix[0], len(name)):
                line, package = line[prefix.end() :], name
        streams.setdefault(package, []).append(line)
    return streams


def _read(package: str, lines: list[str]) -> Iterator[Diagnostic]:
    heading, before = "", ""
    logged: set[Diagnostic] = set()
    for index, line in enumerate(lines):
        level = LEVEL.match(line)
        text, facts = line[level.end() if level else 0 :], None
        if match := next(filter(None, (shape.fullmatch(text) for shape in LINES)), None):
            facts = match.groupdict()
        elif (match := POINTER.fullmatch(text)) and before:
            facts = match.groupdict() | {"message": before}
        elif heading and (match := ROW.fullmatch(text)):
            facts = match.groupdict() | {"file": heading}
        elif match := HEADING.fullmatch(text):
            heading = match["file"]
        before = "" if facts else text.strip()
        if not facts or ASIDE.match(message := " ".join(facts.get("message", "is not formatted").split())):
            continue
        if text.endswith("━"):  # Biome names the rule first, and says how grave it is below
            message = " ".join([*"".join(lines[index + 2 : index + 3]).split(), message])
        diagnostic = Diagnostic(
            file=posixpath.normpath(facts["file"]),
            line=int(facts.get("line", "0")[:9]),
            message=message[:MAX_MESSAGE],
            package=package,
            warning=bool(WARNING.match(message) or (level and level[0].lower().endswith(WARNING_LEVELS))),
        )
        # Maven prints each error again in its summary.
        if not (level and diagnostic in logged):
            yield diagnostic
        logged.add(diagnostic)
