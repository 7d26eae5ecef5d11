"""The files that bring a repo under the standard."""

from markdown_it import MarkdownIt

import prompts
from bot.octospec.documents import ROOT, Files, dump, newline_of
from bot.octospec.learning import PENDING
from bot.octospec.manifest import MANIFESTS, Manifest
from bot.octospec.prose import line
from bot.octospec.pull_request import template_paths
from bot.octospec.spec import INDEXES, RULES
from bot.octospec.tree import editable_text
from bot.workspace.git import Git

BEGIN, END = "<!-- octospec:begin -->", "<!-- octospec:end -->"
IGNORE = f"{ROOT}/.gitignore"


async def onboarding_files(git: Git, commit: str, *, version: str, owner: str, gates: list[str]) -> Files:
    """Return the octo-spec files that the repo lacks."""
    present = await git.files(commit)
    pinned = Manifest.model_validate({"inherits": version})
    modern = pinned.version >= (2,)
    files = {}
    if not any(path in present for path in MANIFESTS):
        keys = {
            "schema_version": 1,
            "inherits": f"octo-spec@{pinned.pin}",
            "tier": "repo",
            "owner": line(owner),
        }
        files[MANIFESTS[0]] = dump(keys | ({"verify": {"gate": gates}} if gates else {}))
    # An empty index would turn off rules that are there already.
    if not any(path.startswith(f"{RULES}/") and path.endswith((".md", *INDEXES)) for path in present):
        files[INDEXES[0]] = prompts.render("octospec/index.yaml")
    for folder in (f"{ROOT}/tasks", f"{ROOT}/journal" if modern else f"{ROOT}/journal/shared", PENDING):
        if not any(path.startswith(f"{folder}/") for path in present):
            files[f"{folder}/.gitkeep"] = ""
    ignored = await editable_text(git, commit, IGNORE)
    if ignored is not None and "_global/" not in ignored.split():
        files[IGNORE] = _ended(ignored) + "_global/" + newline_of(ignored)
    if not template_paths(present):
        files[".github/PULL_REQUEST_TEMPLATE.md"] = prompts.render("octospec/pull_request_template.md")
    for path in () if modern else ("CLAUDE.md", "AGENTS.md"):
        old = await editable_text(git, commit, path)
        if old is not None and (new := with_block(old, prompts.render("octospec/agents.md"))) != old:
            files[path] = new
    return files


def with_block(text: str, block: str) -> str:
    """Put the block between its markers. A text with unpaired markers is left alone."""
    end = newline_of(text)
    block = block.replace("\n", end)
    markers = _markers(text)
    if not markers:
        added = f"{_ended(text)}{end if text else ''}{BEGIN}{end}{block}{END}{end}"
        # A fence that is never closed would swallow the block.
        return added if _markers(added) else text
    if list(markers.values()) != [BEGIN, END]:
        return text
    first, last = markers
    lines = text.split("\n")
    return "\n".join([*lines[: first + 1], block + lines[last], *lines[last + 1 :]])


def _markers(text: str) -> dict[int, str]:
    """Find the markers by line number, outside code fences."""
    text = text.removeprefix("\ufeff").replace("\r", "")
    fences = [block.map for block in MarkdownIt().parse(text) if block.type == "fence" and block.map]
    return {
        number: each.rstrip()
        for number, each in enumerate(text.split("\n"))
        if each.rstrip() in (BEGIN, END) and not any(start <= number < stop for start, stop in fences)
    }


def _ended(text: str) -> str:
    return text + newline_of(text) if text and not text.endswith("\n") else text
