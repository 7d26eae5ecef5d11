"""A git diff, cut into files and lines for a page."""

from dataclasses import dataclass, field

MAX_LINES = 2000
TONES = {"+": "good", "-": "bad", "@": "plain", "\\": "plain"}


@dataclass
class File:
    path: str
    added: int = 0
    removed: int = 0
    lines: list[tuple[str, str]] = field(default_factory=list)  # tone and text
    cut: bool = False


def files_of(diff: str) -> list[File]:
    """All lines are counted, and the first MAX_LINES kept."""
    files: list[File] = []
    room, in_hunk = MAX_LINES, False
    for line in diff.removesuffix("\n").split("\n"):
        if line.startswith("diff --git "):
            files.append(File(line.replace(' "b/', " b/").rpartition(" b/")[2].removesuffix('"')))
            in_hunk = False
            continue
        in_hunk = in_hunk or line.startswith("@@")
        if not files or (not in_hunk and line.startswith(("index ", "--- ", "+++ "))):
            continue
        file = files[-1]
        file.added += line.startswith("+")
        file.removed += line.startswith("-")
        if (room := room - 1) >= 0:
            file.lines.append((TONES.get(line[:1], "") if in_hunk else "plain", line))
        else:
            file.cut = True
    return files
