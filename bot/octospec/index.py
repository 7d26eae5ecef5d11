"""Add an entry to `rules/_index.yaml` as a person would: by typing it in, and touching nothing else."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import SequenceNode

from bot.octospec.documents import dump, load, newline_of

BOM = "\ufeff"


def with_entry(index: str, entry: Mapping[str, Any]) -> str | None:
    """Add an entry to the index's text. None if no edit reads back as the old index plus the entry."""
    text = index.removeprefix(BOM)
    before = load(text) or {}
    wanted = before | {"rules": [*(before.get("rules") or []), load(dump(entry))]}
    for edited in _edits(text, entry):
        with contextlib.suppress(ValueError):
            if load(edited) == wanted:
                return BOM + edited if index.startswith(BOM) else edited
    return None


def _edits(text: str, entry: Mapping[str, Any]) -> Iterator[str]:
    root = YAML(typ="safe", pure=True).compose(text)
    found = [(key, value) for key, value in (root.value if root else []) if key.value == "rules"]
    if not found:
        yield _inserted(text, len(text), "rules:\n" + _item(entry, "  "))
        return
    key, rules = found[0]
    start, end = rules.start_mark.index, rules.end_mark.index
    indent = " " * (key.start_mark.column + 2)
    if not rules.value:
        yield _inserted(text, _line_end(text, key.end_mark.index), _item(entry, indent))
    if not isinstance(rules, SequenceNode) or not rules.value:
        # `[]` or `null` gives way to a block list.
        head = text[:start].rstrip(" ")
        if "#" not in text[start:end]:
            yield _inserted(head + text[end:], _line_end(head + text[end:], len(head)), _item(entry, indent))
        yield text[: start + 1] + dump(entry, flow=True).strip() + text[start + 1 :]
    elif rules.flow_style:
        yield _in_flow_list(text, rules, dump(entry, flow=True).strip())
    elif dash := re.compile(r"^( *)-\s", re.MULTILINE).search(text, key.end_mark.index):
        item = _item(entry, dash[1], flow=bool(rules.value[-1].flow_style))
        lines = text[:end].splitlines(keepends=True)
        while lines[-1].strip()[:1] in ("", "#"):
            lines.pop()
        # Before the comments that follow the list, unless they are the end of a block of text.
        yield _inserted(text, len("".join(lines)), item)
        yield _inserted(text, end, item)


def _in_flow_list(text: str, rules: SequenceNode, item: str) -> str:
    last = rules.value[-1]
    after = last.end_mark.index
    if last.end_mark.line == rules.end_mark.line:
        return f"{text[:after]}, {item}{text[after:]}"
    has_comma = text[after:].lstrip().startswith(",")
    text = text if has_comma else f"{text[:after]},{text[after:]}"
    return _inserted(text, _line_end(text, after), f"{' ' * last.start_mark.column}{item}{',' * has_comma}\n")


def _item(entry: Mapping[str, Any], indent: str, *, flow: bool = False) -> str:
    first, *rest = dump(entry, flow=flow).splitlines()
    return f"{indent}- {first}\n" + "".join(f"{indent}  {each}\n" for each in rest)


def _line_end(text: str, position: int) -> int:
    return text.find("\n", position) + 1 or len(text)


def _inserted(text: str, position: int, lines: str) -> str:
    if position and text[position - 1] != "\n":
        lines = f"\n{lines}"
    return text[:position] + lines.replace("\n", newline_of(text)) + text[position:]
