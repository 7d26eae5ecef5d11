"""A lesson from one task becomes a rule for the next."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

from pydantic import BaseModel, Field, field_validator

from bot.domain.slug import Slug
from bot.octospec.documents import ROOT, Files, document, dump, split
from bot.octospec.index import with_entry
from bot.octospec.prose import line, prose
from bot.octospec.rules import Rule, check_globs
from bot.octospec.spec import INDEXES, RULES, Spec, index_path, rules_in
from bot.octospec.tree import editable_text, read_commit
from bot.workspace.git import Git

PENDING = f"{ROOT}/learnings/pending"
# The standard's own rules, which count even where their source is not configured, and its special files.
RESERVED = {"security", "comprehension-gate", "review", "pr", "commit", "index", "log", "readme"}


class Learning(BaseModel):
    id: str = Field(description="A short name in lower case with hyphens, such as rate-limit-keys.")
    title: str = Field(description="The rule in one line.")
    rule: str = Field(
        description="What later changes must do, and why. It must make sense without this task."
    )
    paths: list[str] = Field(description="Globs from the repo root for the files it is about: api/**/*.go.")
    touches: list[str] = Field(default=[], description="Tags of the areas it is about, such as auth.")

    _check_paths = field_validator("paths")(check_globs)


async def land_learning(
    git: Git, parent: str, spec: Spec, learning: Learning, *, task_slug: str, at: datetime, pending: bool
) -> tuple[str, Files] | None:
    """Turn a lesson into a rule. Return its id and files, or None if it says nothing new.

    It is staged as pending too where the index can't be edited, as when that is a link.
    """
    files = await read_commit(git, parent, RULES, PENDING)
    notes = {path: split(content)[1] for path, content in files.items() if path.endswith(".md")}
    known = [text for path, text in notes.items() if pending or path.startswith(RULES)]
    text = prose(learning.rule)
    if not text or rule_words(text) in map(rule_words, [*known, *(rule.text for rule in spec.rules)]):
        return None

    taken = {*RESERVED, *(rule.id for rule in spec.rules), *(PurePosixPath(path).stem for path in notes)}
    name = Slug.of(learning.id.strip() or learning.title).unique({each.lower() for each in taken})
    paths, touches = _lines(learning.paths), _lines(learning.touches)
    title = line(learning.title) or name
    rule = Rule(
        id=name, title=title, summary=title, paths=paths or ([] if touches else ["**"]), touches=touches
    )
    if not pending:
        if path := index_path(files):
            old = await editable_text(git, parent, path)
            index = None if old is None else with_entry(old, _entry(rule))
        else:
            # A new index must list the rules that did without one, or it would turn them off.
            path = INDEXES[0]
            index = dump({"rules": [_entry(each) for each in (*rules_in(files, RULES, "repo"), rule)]})
        if index:
            return name, {f"{RULES}/{name}.md": _file("Rule", rule, text, task_slug, at), path: index}
    return name, {f"{PENDING}/{name}.md": _file("Learning", rule, text, task_slug, at)}


def _entry(rule: Rule) -> dict[str, Any]:
    return {
        "id": rule.id,
        "priority": rule.priority,
        "load_bearing": rule.load_bearing,
        "summary": rule.summary,
        "inject_when": {"paths": rule.paths, "touches": rule.touches},
    }


def _file(kind: str, rule: Rule, text: str, task_slug: str, at: datetime) -> str:
    header = {
        "type": kind,
        "title": rule.title,
        "description": rule.summary,
        "tags": rule.touches,
        "timestamp": at,
        "id": rule.id,
        "tier": "repo",
        "priority": rule.priority,
        "load_bearing": rule.load_bearing,
        "inject_when": {"paths": rule.paths, "touches": rule.touches},
        "source": f"tasks/{task_slug}",
        "supersedes": [],
    }
    return document(header, f"# {rule.title}\n\n{text}\n")


def _lines(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(line, texts))))


def rule_words(body: str) -> str:
    """Give a rule's words in lower case, without its title."""
    body = body.strip()
    return line(body.partition("\n")[2] if body.startswith("# ") else body).casefold()
