"""Texts as HTML. Nothing in them can add a tag or load a picture, and links go only to the web or to mail."""

import functools
import re
import threading
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup

LINKS = re.compile(r"https?://|mailto:", re.IGNORECASE)
# A page's own headings come before those of a text in it.
FIRST_HEADING = 3


@functools.lru_cache(maxsize=256)
def markdown(text: str) -> Markup:
    """What the model or the bot wrote."""
    return Markup('<div class="markdown">%s</div>') % Markup(
        _parser(True, threading.get_ident()).render(text)
    )


def as_typed(text: str) -> Markup:
    """What a person wrote. Only code and links count, so that `a*b*c` or a `#` stays as it is."""
    return Markup('<div class="markdown typed">%s</div>') % Markup(
        _parser(False, threading.get_ident()).render(text)
    )


def prose(text: str) -> Markup:
    """The same within a line."""
    return Markup(_parser(False, threading.get_ident()).renderInline(str(text)))


def is_web_address(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(LINKS.match(url))


class _Renderer(RendererHTML):
    def renderToken(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        token = tokens[idx]
        # As in __init__.py, which is far more often meant than bold.
        if token.markup == "__" and token.tag == "strong":
            return "__"
        if token.type.startswith("heading_"):
            token.tag = f"h{min(int(token.tag[1]) + FIRST_HEADING - 1, 6)}"
        if token.type == "link_open":
            token.attrs |= {"rel": "nofollow noreferrer", "title": token.attrs["href"]}
        # A table's alignment, which the content security policy would refuse.
        token.attrs.pop("style", None)
        return super().renderToken(tokens, idx, options, env)


@functools.cache
def _parser(is_full: bool, thread: int) -> MarkdownIt:
    """One for each thread, because the finder of links keeps state."""
    options = {"html": False, "linkify": True, "breaks": True}
    parser = _Parser("js-default" if is_full else "zero", options, renderer_cls=_Renderer)
    assert parser.linkify
    # Or else setup.py and README.md would be addresses.
    parser.linkify.set({"fuzzy_link": False, "fuzzy_email": False})
    return parser.disable("image") if is_full else parser.enable(["fence", "backticks", "linkify"])
