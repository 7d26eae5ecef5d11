"""Fit long markdown into messages."""

import re
from typing import NamedTuple

# Clients cut a long message to 4000 code points when they load history.
LIMIT = 3500
# Leaves room to reopen and close the longest fence that _FENCE matches.
_PIECE = re.compile(rf"[^\n]{{1,{LIMIT - 200}}}\n?|\n")
_FENCE = re.compile(r"(?P<indent>[ \t]{0,20})(?P<marker>`{3,40}(?!.*`)|~{3,40}(?!~))(?P<info>.*)")


class _Fence(NamedTuple):
    marker: str = ""
    opening: str = ""
    closing: str = ""


_PROSE = _Fence()


def split_text(text: str) -> list[str]:
    """Cut at line ends (within a line only if it is too long), closing and reopening code fences."""
    if len(text) <= LIMIT:
        return [text]
    parts = []
    part, fence, at_line_start = "", _PROSE, True
    before_fence: str | None = None
    for piece in _PIECE.findall(text):
        following = _fence_after(piece, fence) if at_line_start else fence
        if len(part) + len(piece) + len(following.closing) > LIMIT:
            # A fence that has only just opened moves to the next part, leaving no empty block.
            closing = fence.closing if before_fence is None else ""
            parts.append((part if before_fence is None else before_fence).removesuffix("\n") + closing)
            part = fence.opening
        opens = fence == _PROSE and following != _PROSE
        before_fence = part if opens and piece == following.opening else None
        part, fence, at_line_start = part + piece, following, piece.endswith("\n")
    return [part for part in [*parts, part] if part.strip()]


def _fence_after(line: str, fence: _Fence) -> _Fence:
    found = _FENCE.match(line)
    if not found:
        return fence
    indent, marker, info = found.groups()
    if fence == _PROSE:
        return _Fence(marker, f"{indent}{marker}{info[:60]}\n", f"\n{indent}{marker}")
    return _PROSE if marker.startswith(fence.marker) and not info.strip() else fence
