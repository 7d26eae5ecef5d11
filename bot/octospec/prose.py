"""Text from chat or the engine, made fit for one section of a Markdown file."""

import re

from markdown_it import MarkdownIt

BLOCKS = MarkdownIt("commonmark", {"html": False}).disable("inline")
# Ends where a heading, its underline, a fence or HTML would start, also in a list or a quote.
OPENING = re.compile(r"^(?:[ \t>]|(?:[-+*]|\d{1,9}[.)])[ \t])*+(?=#+(?:\s|$)|```|~~~|<|[=-]+$)")


def line(text: str) -> str:
    return " ".join(_printable(text).split())


def item(text: str) -> str:
    return _escaped(line(text))


def prose(text: str) -> str:
    """Escape Markdown so that it opens no section and can't swallow the next one. Code blocks are kept."""
    lines = _printable(text).strip().split("\n")
    kept: list[str] = []
    done = 0
    for block in BLOCKS.parse("\n".join(lines)):
        if block.type == "fence" and block.map:
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.content))])
            language = re.split(r"[^\w+-]", block.info.strip())[0]
            kept += map(_escaped, lines[done : block.map[0]])
            kept += [fence + language, block.content.removesuffix("\n"), fence]
            done = block.map[1]
    return "\n".join([*kept, *map(_escaped, lines[done:])])


def _escaped(text: str) -> str:
    text = OPENING.sub(r"\g<0>\\", text.rstrip())
    return re.sub(r"(?<!\\)<(?=h[1-6]\b)", r"\\<", text, flags=re.IGNORECASE)


def _printable(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff]", "", "\n".join(text.splitlines()))
