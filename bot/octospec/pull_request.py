"""Find the repo's own pull request template, and fill it in."""

import re
from collections.abc import Iterable, Mapping
from itertools import pairwise

from markdown_it import MarkdownIt

from bot.octospec.documents import FRONT_MATTER
from bot.workspace.git import Git

# Best first. A folder of templates to choose from comes last.
PLACES = (
    *(rf"{folder}pull_request_template(\.md|\.txt)?" for folder in (r"\.github/", "", "docs/", r"\.gitea/")),
    r"\.gitlab/merge_request_templates/default\.md",
    r"((\.github/|docs/)?pull_request_template|\.gitlab/merge_request_templates)/[^/]+\.md",
)
BLOCKS = MarkdownIt("commonmark").disable("inline")
TICKED = re.compile(r"^([ \t>]*(?:[-+*]|\d+[.)])[ \t]+)\[[xX]\]", re.MULTILINE)
# Each match ends where a zero-width space stops a sample "Fixes #123", a mention or a quick action.
TRIGGERS = re.compile(
    r"\b(?:clos|fix|resolv|implement)(?=(?:e[sd]?|s|ing)?:?\s+\S{0,200}?(?:#|GH-|/issues/)\d)"
    r"|(?<![\w/`])@(?=\w)|^(?=/[a-z])",
    re.IGNORECASE | re.MULTILINE | re.ASCII,
)


def template_paths(paths: Iterable[str]) -> list[str]:
    named = [path for path in paths if "_request_template" in path.lower()]
    found = (path for place in PLACES for path in named if re.fullmatch(place, path, re.IGNORECASE))
    return list(dict.fromkeys(found))


async def pull_request_template(git: Git, commit: str) -> str | None:
    """Find the repo's PR template. None if it has none, or several and no default."""
    paths = template_paths(await git.files(commit))
    defaults = [path for path in paths if re.search(r"(/default\.md|_template(\.\w+)?)$", path.lower())]
    chosen = defaults or (paths if len(paths) == 1 else [])
    return await git.read_text(commit, chosen[0]) if chosen else None


def fill_template(template: str | None, sections: Mapping[str, str], *, before: str = "") -> str:
    """Put each section under the template's heading of that name, or under a new one.

    Empty ones are left out. `sections` and `before` go in as they are: the caller has made them safe.
    """
    text = _sanitize_template(template or "")
    lines, headings = text.split("\n"), _headings(text)
    inserts: dict[int, list[str]] = {}
    lacking: list[str] = []
    for name, content in sections.items():
        if not content.strip():
            continue
        if heading := _heading_for(name, headings):
            start, end = heading
            del headings[heading]
            inserts.setdefault(start, []).extend(lacking)
            inserts.setdefault(end, []).insert(0, content)
            lacking = []
        else:
            lacking.append(f"## {name}\n\n{content.strip()}")
    # A comment or a fence that the template never closes would hide what comes after it.
    is_closed = "end" in _headings(f"{text}\n\n# end").values()
    inserts.setdefault(len(lines) if inserts and is_closed else 0, []).extend(lacking)

    parts = [before]
    for start, end in pairwise([*sorted({0, *inserts}), len(lines)]):
        parts += [*inserts.get(start, []), "\n".join(lines[start:end])]
    return "\n\n".join(part.strip("\n") for part in parts if part.strip()) + "\n"


def _sanitize_template(template: str) -> str:
    text = re.sub(r"\r\n?", "\n", template.removeprefix("\ufeff"))
    # Gitea keeps a template's name and labels in front matter.
    if (found := FRONT_MATTER.match(text)) and re.match(r"\s*\w+:", found[1]):
        text = text[found.end() :]
    return TRIGGERS.sub("\\g<0>\u200b", TICKED.sub(r"\1[ ]", text))


def _headings(text: str) -> dict[tuple[int, int], str]:
    """Give the words of each heading, by the lines that it takes."""
    return {
        (token.map[0], token.map[1]): inner.content
        for token, inner in pairwise(BLOCKS.parse(text))
        if token.type == "heading_open" and token.level == 0 and token.map
    }


def _heading_for(name: str, headings: Mapping[tuple[int, int], str]) -> tuple[int, int] | None:
    """Find the heading by name, ignoring case, numbers, emoji, a remark in brackets and a translation."""
    for lines, words in headings.items():
        if _letters(name) in map(_letters, [words, *re.split(r"[(（/|:：<—]| - ", words)]):
            return lines
    return None


def _letters(text: str) -> list[str]:
    return re.findall("[a-z]+", text.lower()) or re.findall(r"\w+", text)
