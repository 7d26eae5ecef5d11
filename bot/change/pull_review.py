"""Posting the review of a pull request on that pull request."""

import re
from collections.abc import Sequence

import prompts
from bot.agents.answers import LineFinding, PullReview
from bot.change.pull_text import clip
from bot.config.logs import masked
from bot.forges import ForgeError, LineNote, PullRequest, sanitize
from bot.forges.posts import with_notes
from bot.runtime.active import ActiveRun
from bot.workspace.git import Git

MAX_LINE_NOTES = 30
MAX_NOTE = 4000
HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")


async def post_review(run: ActiveRun, pull: PullRequest, head: str, found: PullReview, checks: str) -> bool:
    """Post it, unless it is for the asker alone. Tells whether it is on the PR."""
    if found.keep_private or run.task.private or pull.state != "open":
        return False
    placed, others = await place_findings((await run.workspace()).git, run.base, head, found.comments)
    text = prompts.render(
        "pull_request/review.md",
        findings=with_notes(_safe(f"{found.summary}\n\n{found.report}"), others),
        checks=masked(checks),
        name=sanitize(run.row.request.asker.name),
    )
    try:
        await run.forge.review(pull.number, head, text, placed, key=f"{run.task.name}-review-{head}")
    except ForgeError as error:
        run.remark("pulls.review_not_posted", why=str(error))
        return False
    return True


async def place_findings(
    git: Git, base: str, head: str, findings: Sequence[LineFinding]
) -> tuple[list[LineNote], list[LineNote]]:
    """Make a note of each finding: first those on a line of the diff, then the rest."""
    moves = await git.paths("diff", "--name-status", "--find-renames", "--diff-filter=R", base, head)
    renamed, changed = dict(zip(moves[2::3], moves[1::3], strict=True)), await git.changed(base, head)
    placed, others = list[LineNote](), list[LineNote]()
    for each in findings:
        path, lines = each.path.removeprefix("./"), {}
        note = LineNote(path=path, line=each.line, text=_safe(clip(each.text, MAX_NOTE)))
        if path in changed and len(placed) < MAX_LINE_NOTES:
            note.old_path = renamed.get(path)
            options = ("--find-renames", base, head, "--", path, note.old_path or path)
            lines = _shown_lines(await git("--literal-pathspecs", "diff", *options))
        note.old_line = lines.get(each.line)
        (placed if each.line in lines else others).append(note)
    return placed, others


def _shown_lines(diff: str) -> dict[int, int | None]:
    """The new number of each line that one file's diff shows, with its old number unless it was added."""
    lines, old, new = dict[int, int | None](), 0, 0
    for row in diff.split("\n"):
        if hunk := HUNK.match(row):
            old, new = int(hunk[1]), int(hunk[2])
        elif new and row.startswith(("+", "-", " ")):
            if row[0] != "-":
                lines[new] = old if row[0] == " " else None
            old, new = old + (row[0] != "+"), new + (row[0] != "-")
    return lines


def _safe(text: str) -> str:
    return sanitize(masked(text.strip()))
