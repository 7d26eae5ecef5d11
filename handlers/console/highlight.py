"""Highlighting code with Pygments. The colours are in console.css."""

import functools
from collections.abc import Sequence
from pathlib import PurePosixPath

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, String, _TokenType
from pygments.util import ClassNotFound

CLASSES = {
    Comment: "comment",
    Keyword: "keyword",
    String: "string",
    Number: "literal",
    Name.Function: "name",
    Name.Class: "name",
    Name.Tag: "name",
    Name.Decorator: "name",
}
# Lexers can take very long over minified or generated text, which nobody reads.
MAX_LINE, MAX_TEXT = 1000, 200_000


def highlighted(lines: Sequence[str], path: str) -> list[Markup]:
    """The HTML of each line."""
    lines = [line.rstrip("\r\n") for line in lines]
    text = "\n".join(lines) + "\n"
    lexer = _lexer(PurePosixPath(path).name)
    if not lexer or len(text) > MAX_TEXT or max(map(len, lines), default=0) > MAX_LINE:
        return [escape(line) for line in lines]
    html, seen = [""], []
    for _, token, value in lexer.get_tokens_unprocessed(text):
        name = _class_of(token)
        seen.append(value)
        for number, piece in enumerate(value.split("\n")):
            html += [""] * (number > 0)
            html[-1] += (
                f'<span class="{name}">{escape(piece)}</span>' if name and piece else str(escape(piece))
            )
    # A reviewer must see the text as it is, also if a lexer drops or repeats some of it.
    return [Markup(line) for line in html[:-1]] if "".join(seen) == text else [escape(line) for line in lines]


@functools.lru_cache(maxsize=1024)
def _lexer(name: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(name)
    except ClassNotFound:
        return None


@functools.cache
def _class_of(token: _TokenType) -> str:
    return next((name for kind, name in CLASSES.items() if token[: len(kind)] == kind), "")
