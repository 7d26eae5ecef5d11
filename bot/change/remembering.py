"""A rule that a person dictated, in a pull request of its own. No model takes part."""

import re
from datetime import UTC, datetime

import prompts
from bot.change.branch import choose_branch
from bot.change.commits import MAX_SUBJECT, Commits, commit_tree, message, tree_with
from bot.change.completion import stop_if_unsafe
from bot.change.publishing import deliver
from bot.change.pull_text import clip
from bot.domain.kinds import ResultShape
from bot.domain.outcome import Outcome, Result
from bot.domain.problems import Problem, Stop
from bot.forges import fenced, sanitize_commit
from bot.octospec import Files, Learning, land_learning
from bot.octospec.documents import newline_of
from bot.octospec.prose import item, line
from bot.octospec.tree import editable_text
from bot.runtime.active import ActiveRun
from bot.verify.verifier import verify
from bot.workspace.git import Git

GUIDES = ("AGENTS.md", "CLAUDE.md")
HEADING = "## Rules"


async def add_rule(run: ActiveRun) -> Result:
    rule, *hints = [each.request.text for each in run.instructions()]
    if hints:
        run.remark("rules.not_reworded", task=run.task.name)
    if not run.task.branch:
        await choose_branch(run)
    git = (await run.workspace()).git
    title = clip(f"docs: add the rule: {line(sanitize_commit(rule))}", MAX_SUBJECT)
    if not run.task.candidate:
        if not (files := await _files(run, git, rule)):
            return Result(outcome=Outcome.SUCCEEDED, shape=ResultShape.RULE_KNOWN)
        commit = await commit_tree(run, await tree_with(git, run.base, files), message(run, title), run.base)
        commits = await Commits.of(run, git, run.base, commit, commit)
        with run.write() as session:
            commits.keep(session, run.task)

    # A repo may lint its Markdown, and `merge` takes only a commit that has passed.
    run.note("verifying", commit=run.head)
    written = await git.changed(run.base, run.head)
    policy = (
        (await run.prepared()).policy().model_copy(update={"change_class": "chore", "generated": written})
    )
    verification = await verify(await run.workspace(), run.head, policy)
    with run.write():
        run.row.verification = verification
    stop_if_unsafe(verification)
    gaps = [Problem(code="gate_failed", facts=gate.model_dump()) for gate in verification.red]
    body = prompts.render("pull_request/rule.md", rule=fenced(rule), files=written, verification=verification)
    delivery = await deliver(run, run.head, title, body, draft=bool(gaps))
    return Result(
        outcome=Outcome.UNVERIFIABLE if gaps else Outcome.SUCCEEDED,
        shape=ResultShape.DRAFT if gaps else ResultShape.RULE_ADDED,
        delivery=delivery,
        verification=verification,
        gaps=gaps,
    )


async def _files(run: ActiveRun, git: Git, rule: str) -> Files | None:
    """Give the files that add the rule, or None if the repo has it already."""
    if not (spec := await run.spec()):
        return await guide_with(git, run.base, rule)
    lesson, at = Learning(id="", title=run.task.title, rule=rule, paths=[]), int(run.row.created_at)
    landed = await land_learning(
        git,
        run.base,
        spec,
        lesson,
        task_slug=run.task.slug or "",
        at=datetime.fromtimestamp(at, UTC),
        pending=False,
    )
    return landed[1] if landed else None


async def guide_with(git: Git, commit: str, rule: str) -> Files | None:
    """Add the rule to the guide that the repo has, or else to a new one. None if a guide has it already."""
    texts = {name: text for name in GUIDES if (text := await editable_text(git, commit, name)) is not None}
    if not texts:
        raise Stop("rules.no_guide")
    entry = f"- {item(rule)}"
    if any(entry.casefold() in map(str.strip, text.casefold().splitlines()) for text in texts.values()):
        return None
    name = next((name for name, text in texts.items() if text.strip()), next(iter(texts)))
    text, newline = texts[name].rstrip(), newline_of(texts[name])
    has_section = re.findall(r"^#+ .*\S", text, re.MULTILINE)[-1:] == [HEADING]
    lines = [text, entry] if has_section else [*([text, ""] if text else []), HEADING, "", entry]
    return {name: newline.join(lines) + newline}
