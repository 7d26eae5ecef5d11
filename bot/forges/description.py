"""Rewriting a PR's title and description so that what people wrote there stays.

The bot's parts of a description stand between hidden marks. All else belongs to people.
"""

import hashlib
import re
from collections.abc import Collection
from difflib import SequenceMatcher

from bot.forges.text import GAP

LEAD = "<!-- octo-code "
# The end mark may have been cut off with the end of a long text, or deleted.
PART = re.compile(
    rf"(?P<mark>{LEAD}begin (?P<name>[\w-]+) \w+ -->)(?P<text>.*?)(?:{LEAD}end -->|(?={LEAD}begin )|\Z)",
    re.DOTALL,
)
ANY_MARK = re.compile(rf"{LEAD}(?:begin [\w-]+ \w+|end) -->\n{{0,2}}")
BOX = re.compile(r"^(\s*(?:[-*+]|\d+[.)])\s+)\[[ xX]\]")
DRAFT_PREFIX = re.compile(r"^(?:(?:draft|wip):|[\[(](?:draft|wip)[\])])\s*", re.IGNORECASE)


def part(name: str, text: str) -> str:
    """Wrap a text in hidden marks. The first holds a digest, which tells its versions apart."""
    text = text.strip().replace(LEAD, f"<{GAP}{LEAD[1:]}")
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
    return f"{LEAD}begin {name} {digest} -->\n\n{text}\n\n{LEAD}end -->" if text else ""


def without_marks(body: str) -> str:
    return ANY_MARK.sub("", body)


def bare_title(title: str) -> str:
    """Remove from a title the word that marks a draft."""
    return DRAFT_PREFIX.sub("", title)


def revised_title(current: str, last: str | None, fresh: str) -> str:
    """Choose the PR's title after a push.

    `fresh`, unless a person has replaced `last`, the title that the bot gave. No draft prefix is kept.
    """
    current = bare_title(current)
    return fresh if last is None or _plain(current) == _plain(last) else current


def revised_body(current: str, last: str, fresh: str, keep: Collection[str] = ()) -> str:
    """Update the bot's parts of `current` from `fresh`, except those named in `keep`.

    `last` is what the bot sent before. It shows which lines people have added inside the bot's parts.
    """
    current = current.replace("\r\n", "\n")
    if not PART.search(current):
        return _from_unmarked(current, without_marks(last), fresh)
    new = {found["name"]: found[0] for found in PART.finditer(fresh)}
    sent = {found["mark"]: found["text"] for found in PART.finditer(last)}
    order, present = list(new), {found["name"] for found in PART.finditer(current)}

    def missing_parts(start: int) -> list[str]:
        """List the parts that `current` lacks, from this place in the order up to the next that it has."""
        end = next((at for at in range(start, len(order)) if order[at] in present), len(order))
        return [new[name] for name in order[start:end]]

    def replace(found: re.Match[str]) -> str:
        name, before = found["name"], sent.get(found["mark"])
        if name in keep:
            pieces = [found[0]]
        else:
            added = [] if before is None else _added(found["text"], before)
            pieces = [new.get(name, ""), "\n".join(added)]
        return "\n\n".join(
            filter(None, [*pieces, *(missing_parts(order.index(name) + 1) if name in new else [])])
        )

    return "\n\n".join([*missing_parts(0), PART.sub(replace, current).strip("\n")]) + "\n"


def _from_unmarked(current: str, last: str, fresh: str) -> str:
    """Tick in `fresh` the boxes that people ticked in `current`, and put the lines that they added below."""
    lines, added = fresh.rstrip("\n").split("\n"), []
    for line in _added(current, last):
        unticked = BOX.sub(r"\1[ ]", line)
        if unticked != line and unticked in lines:
            lines[lines.index(unticked)] = line
        else:
            added.append(line)
    return "\n".join([*lines, *([""] if added else []), *added]) + "\n"


def _added(text: str, before: str) -> list[str]:
    """List the lines of `text` that are new or changed since `before`, with a blank one between passages."""
    lines = text.split("\n")
    matcher = SequenceMatcher(None, [_plain(each) for each in before.split("\n")], list(map(_plain, lines)))
    passages = (lines[start:end] for action, _, _, start, end in matcher.get_opcodes() if action != "equal")
    added = "\n\n".join(filter(str.strip, ("\n".join(each).strip("\n") for each in passages)))
    return added.split("\n") if added else []


def _plain(line: str) -> str:
    return " ".join(line.replace(GAP, "").split())
