"""Parsing one guide, rule or skill as people save it: its encoding, front matter and `@path` imports."""

import codecs
import contextlib
import re
from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt

from bot.octospec.documents import load, split

# Only what tells code from prose: emphasis would take `docs/__init__.md` apart.
MARKDOWN = MarkdownIt("zero").enable(["code", "fence", "backticks", "list", "blockquote", "heading"])
COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
IMPORT = re.compile(r"(?<![^\s(*，。：；、（])@((?:\\ |[^\s，。：；、（）])+)")
FIELD = re.compile(r"^([\w-]+):(.*(?:\n(?:[ \t-].*)?$)*)", re.MULTILINE)
# A comma inside braces belongs to the glob.
GLOB = re.compile(r"(?:\{[^{}]*\}|[^,\n])+")


def parse(content: bytes) -> tuple[dict[str, Any], str]:
    """A file's front matter and its body. A binary file has neither."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16", errors="replace").encode()
    if b"\0" in content:
        return {}, ""
    front_matter, body = split(content)
    if front_matter is not None and (fields := _fields(front_matter)):
        return fields, body.strip()
    # Prose between two rules of dashes is part of the text.
    return {}, f"{front_matter or ''}{body}".strip()


def _fields(front_matter: str) -> dict[str, Any]:
    with contextlib.suppress(ValueError):
        if isinstance(fields := load(front_matter), dict):
            return fields
    # `paths: **/*.ts` and `description: Use when: ...` are no YAML, but their meaning is plain.
    return {key: value.strip().lstrip("|>").strip() for key, value in FIELD.findall(front_matter)}


def globs(value: Any) -> tuple[str, ...]:
    """The patterns of a rule's `paths`: a list, or text with commas."""
    if isinstance(value, list):
        return tuple(glob for item in value if isinstance(item, str) for glob in GLOB.findall(item.strip()))
    if not isinstance(value, str):
        return ()
    items = GLOB.findall(value[1:-1] if value.startswith("[") and value.endswith("]") else value)
    cleaned = (item.partition(" #")[0].strip().removeprefix("- ").strip("\"' ") for item in items)
    return tuple(filter(None, cleaned))


def imports(text: str) -> Iterator[str]:
    """The relative paths that follow an `@` outside code and comments. Only those that exist are imports."""
    for block in MARKDOWN.parse(text) if "@" in text else ():
        prose = "".join(each.content if each.type == "text" else "`" for each in block.children or ())
        for word in IMPORT.findall(COMMENT.sub(" ", prose)):
            path = word.replace("\\ ", " ").partition("#")[0].rstrip(".,;:!?)*\"'")
            if path and not path.startswith(("/", "~")):
                yield path


def only_imports(text: str) -> bool:
    return not IMPORT.sub("", text).strip()
