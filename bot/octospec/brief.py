"""A task's brief, and the files that record it: context, journal and log."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel

import prompts
from bot.domain.slug import Slug
from bot.domain.verdict import ChangeClass
from bot.octospec.documents import ROOT, Files, document, dump, newline_of
from bot.octospec.prose import item, line, prose
from bot.octospec.rules import Rule
from bot.octospec.spec import Spec
from bot.octospec.tree import editable_text
from bot.workspace.git import Git

LOG = f"{ROOT}/log.md"
# The standard has three classes. Whatever only has to keep the suite green is a relocation.
SLICE_CLASSES = {"behavior": "behavior-change", "tests": "characterization"}


class Approval(BaseModel):
    """A person's approval of a brief. The bot never gives one."""

    revision: int
    by: str
    at: datetime


class Brief(BaseModel):
    slug: Slug
    title: str
    goal: str
    background: str = ""
    design: str = ""
    test_strategy: str = ""
    load_bearing: list[str] = []
    out_of_scope: list[str] = []
    acceptance: list[str] = []
    discovery: str = ""
    change_class: ChangeClass = "behavior"
    revision: int = 1
    approvals: list[Approval] = []
    iterations: list[str] = []
    upstream: str = ""
    """The issue that it answers, if any."""
    base: str
    """The commit that it was written against."""
    at: datetime


def brief_path(spec: Spec, slug: str) -> str:
    return f"{ROOT}/tasks/{Slug(slug)}/{'spec' if spec.manifest.version >= (2, 1) else 'brief'}.md"


def wants_red_commit(spec: Spec, change_class: str) -> bool:
    """Whether the failing tests are committed first, as `red: <slug>`."""
    return spec.manifest.version >= (2, 1) and change_class == "behavior"


async def task_files(
    git: Git,
    parent: str,
    spec: Spec,
    brief: Brief,
    injected: Sequence[Rule],
    *,
    result: str,
    remember: str,
    trivial: bool,
) -> Files:
    """Produce the octo-spec files that a change commits.

    A trivial change records only which rules it was given, unless its task already has a brief.
    """
    folder, path = f"{ROOT}/tasks/{brief.slug}", brief_path(spec, brief.slug)
    context = {"injected": [{"id": rule.id, "source": rule.source} for rule in injected]}
    if trivial and await git.read(parent, path) is None:
        return {f"{folder}/context.yaml": dump(context)}

    modern = spec.manifest.version >= (2,)
    journal = f"journal/{brief.slug}.md" if modern else f"journal/shared/{brief.slug}.md"
    files = {
        path: _brief(brief, spec.manifest.version),
        f"{folder}/context.yaml": dump(context | {"brief": path}),
        f"{ROOT}/{journal}": _journal(brief, result, remember, modern),
    }
    if modern:
        notes = prompts.render("octospec/discovery.md", title=line(brief.title), notes=prose(brief.discovery))
        files[f"{folder}/discovery.md"] = document(_header("Discovery", brief, brief.goal), notes)
    elif (log := await editable_text(git, parent, LOG)) is not None and f"]({journal})" not in log:
        title = re.sub(r"[\\\[\]<]", r"\\\g<0>", line(brief.title))
        files[LOG] = _logged(log or "# Log\n\n", f"{brief.at:%Y-%m-%d}", f"[{title}]({journal})")
    return files


def _header(kind: str, brief: Brief, description: str) -> dict[str, Any]:
    sentence = line(description)
    return {
        "type": kind,
        "title": line(brief.title),
        "description": sentence if len(sentence) <= 200 else f"{sentence[:199]}…",
        "tags": [brief.change_class],
        "timestamp": brief.at,
    }


def _brief(brief: Brief, version: tuple[int, int, int]) -> str:
    header = _header("Task", brief, brief.goal)
    header |= {
        "slug": brief.slug,
        "upstream": line(brief.upstream),
        "source": "octo-code",
        "base": brief.base,
    }
    if version >= (2,):
        approvals = [each.model_dump() | {"by": line(each.by)} for each in brief.approvals]
        header |= {"revision": brief.revision, "approvals": approvals}
    body = prompts.render(
        "octospec/brief.md",
        title=line(brief.title),
        version=version,
        slice_class=SLICE_CLASSES.get(brief.change_class, "pure-relocation"),
        **{name: prose(getattr(brief, name)) for name in ("goal", "background", "design", "test_strategy")},
        **{
            name: [item(text) for text in getattr(brief, name) if line(text)]
            for name in ("load_bearing", "out_of_scope", "acceptance", "iterations")
        },
    )
    return document(header, body)


def _journal(brief: Brief, result: str, remember: str, modern: bool) -> str:
    body = prompts.render(
        "octospec/journal.md",
        title=line(brief.title),
        modern=modern,
        result=item(result) if modern else prose(result),
        remember=prose(remember),
    )
    return document(_header("Journal", brief, result), body)


def _logged(log: str, day: str, link: str) -> str:
    """Add a line to the log. A log that has a heading for each day keeps that order."""
    end = newline_of(log)
    log += "" if log.endswith("\n") else end
    entry = f"- {day}: {link}{end}"
    days = list(re.finditer(r"^(#+) (\d{4}-\d\d-\d\d).*\n(?:\r?\n)?", log, re.MULTILINE))
    if not days:
        return log + entry
    if today := next((each for each in days if each[2] == day), None):
        return log[: today.end()] + entry + log[today.end() :]
    section = f"{days[0][1]} {day}{end}{end}{entry}"
    if days[0][2] < days[-1][2]:
        return log + end + section
    return log[: days[0].start()] + section + end + log[days[0].start() :]
