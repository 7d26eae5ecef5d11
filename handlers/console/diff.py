"""A git diff, cut into files and highlighted lines for a page."""

import codecs
import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from markupsafe import Markup, escape
from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, PatchSet

from bot.change.commits import SPEC_RECORDS
from bot.verify.paths import is_docs, is_test
from handlers.console.highlight import highlighted

# For one file on a task's page, for all files there, and for a file on a page of its own.
FILE_LINES, PAGE_LINES, MAX_LINES = 400, 1500, 20_000
KINDS = {"+": "added", "-": "removed", " ": "context"}
# The diff is stored without its trailing white space, which may have been lines of context.
STRIPPED_CONTEXT = "\n" * 4


@dataclass(frozen=True)
class Line:
    kind: str  # one of KINDS, or "heading"
    html: Markup
    old: int | None = None
    new: int | None = None


@dataclass(frozen=True)
class File:
    path: str
    added: int
    removed: int
    length: int
    # What git says of it besides its lines, such as a rename or a new mode.
    headers: tuple[str, ...]
    # None: it is left for a page of its own.
    lines: tuple[Line, ...] | None = None

    @property
    def is_record(self) -> bool:
        return self.path.startswith(SPEC_RECORDS)


def files_of(diff: str, *, whole: bool = False) -> list[File]:
    """Code, then tests, docs and the bot's records. Every file that fits is shown, whatever precedes it."""
    files, room = [], PAGE_LINES
    for file, patch in sorted(_split(diff), key=lambda each: _rank(each[0])):
        fits = whole or file.length <= min(room, FILE_LINES)
        room -= file.length * fits
        files.append(replace(file, lines=_lines(file.path, patch)) if fits else file)
    return files


def file_of(diff: str, path: str) -> File | None:
    found = next((each for each in _split(diff) if each[0].path == path), None)
    return found and replace(found[0], lines=_lines(path, found[1])[:MAX_LINES])


def _rank(file: File) -> tuple[bool, bool, bool]:
    return file.is_record, is_docs(file.path), is_test(file.path)


def _split(diff: str) -> Iterator[tuple[File, str]]:
    """Find the files without parsing their lines, which few of a large diff need."""
    for patch in re.split(r"^(?=diff --git )", diff, flags=re.MULTILINE)[1:]:
        head, start, body = patch.removesuffix("\n").partition("\n@@")
        first, *rest = head.split("\n")
        headers = tuple(
            each for each in rest if not each.startswith(("index ", "--- ", "+++ ", "similarity"))
        )
        counts = body.count("\n+"), body.count("\n-"), (start + body).count("\n")
        yield File(_path(first, rest), *counts, headers), patch


def _path(first: str, headers: list[str]) -> str:
    renamed = [each.split(" ", 2)[2] for each in headers if each.startswith(("rename to ", "copy to "))]
    # Otherwise the line names the same path twice, and the path may itself hold " b/".
    both = first.removeprefix("diff --git ")
    path = renamed[0] if renamed else both[len(both) // 2 + 1 :].replace("b/", "", 1)
    if path.startswith('"'):
        return codecs.escape_decode(path[1:-1].encode())[0].decode(errors="replace")
    return path


@functools.lru_cache(maxsize=128)
def _lines(path: str, patch: str) -> tuple[Line, ...]:
    _, start, body = patch.partition("\n@@")
    try:
        hunks = PatchSet(f"--- a\n+++ b{start}{body}{STRIPPED_CONTEXT}")[0]
    except UnidiffParseError:
        # It was cut at the size limit, or a masked secret took lines out. Its line numbers would be wrong.
        lines = f"@@{body}".removesuffix("\n").split("\n")
        return tuple(
            Line(KINDS.get(each[:1], "heading"), escape(each[each[:1] in KINDS :])) for each in lines
        )
    return tuple(line for hunk in hunks for line in _hunk(path, hunk))


def _hunk(path: str, hunk: Hunk) -> Iterator[Line]:
    """Each side is highlighted as one text, so that a string or a comment can span lines."""
    places = f"@@ -{hunk.source_start},{hunk.source_length} +{hunk.target_start},{hunk.target_length} @@"
    yield Line("heading", escape(f"{places} {hunk.section_header}".strip()))
    old = iter(highlighted([each.value for each in hunk.source_lines()], path) if hunk.removed else [])
    new = iter(highlighted([each.value for each in hunk.target_lines()], path))
    for line in hunk:
        if kind := KINDS.get(line.line_type):
            before = None if line.is_added else next(old, None)
            html = before if line.is_removed else next(new)
            yield Line(kind, html or Markup(), line.source_line_no, line.target_line_no)
