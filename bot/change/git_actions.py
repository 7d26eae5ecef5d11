"""Backports, reverts and merges of a base. Git makes the change, and the coder only resolves conflicts."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass

from bot.agents.answers import CoderAnswer
from bot.change.branch import apply_on, ask_to_resolve, is_ancestor
from bot.change.commits import SPEC_RECORDS, Commits, commit_tree, commit_work, message, subject_line
from bot.change.their_pull import their_pull
from bot.domain.options import Applied, GitAction
from bot.domain.plan import Criterion, Plan
from bot.domain.problems import Stop
from bot.forges import sanitize
from bot.runtime.active import ActiveRun
from bot.store.tables import Progress, Task, Work
from bot.store.tasks import instructions_of


@dataclass(frozen=True)
class Source:
    """The change to backport or revert."""

    name: str
    title: str
    start: str
    head: str
    is_merged: bool


async def apply_git_action(run: ActiveRun) -> None:
    """Make the task's first commit, if git can."""
    task, action = run.task, run.task.options.action
    # Moving a merge onto a newer branch loses its second parent, so it is made anew.
    is_lost = action is GitAction.MERGE_BASE and len(task.parents) < 2 and not task.pushed
    if not action or (task.options.applied and not is_lost):
        return
    is_merge = action is GitAction.MERGE_BASE
    tree, conflicts, parents, answer = await (_merge(run) if is_merge else _pick(run, action))
    head = await commit_work(run, tree, message(run, subject_line(run, answer), answer.summary), parents)
    if head == run.base:
        raise Stop("talk.no_difference", branch=task.base_branch, action=action)
    workspace = await run.workspace()
    commits = await Commits.of(run, workspace.git, run.base, head)
    applied = Applied(digest=await _digest(run, head, conflicts), conflicts=conflicts)
    await workspace.discard("coder")
    with run.write() as session:
        task = run.task
        task.parents = parents
        task.set_options(applied=applied)
        commits.keep(session, task)
        session.get_one(Work, task.id).answer = answer.model_dump()
        first = instructions_of(session, run.row)[0]
        first.progress = Progress.PENDING if conflicts else Progress.DONE
        if is_merge:
            first.planned, task.plan = True, _merge_plan(run, answer.summary, conflicts)
        ask_to_resolve(session, run.row, conflicts)


async def is_mechanical(run: ActiveRun) -> bool:
    """Whether the work is the revert or the merge that git made, apart from the files that conflicted."""
    options = run.task.options
    if not (options.applied and run.task.head) or options.action is GitAction.BACKPORT:
        return False
    return await _digest(run, run.head, options.applied.conflicts) == options.applied.digest


async def _digest(run: ActiveRun, head: str, conflicts: Collection[str]) -> str:
    left_out = [f":(exclude,literal){path.rstrip('/')}" for path in (*conflicts, *SPEC_RECORDS)]
    git = (await run.workspace()).git
    changes = await git.raw("diff", "--raw", "--no-abbrev", "--no-renames", run.base, head, "--", *left_out)
    return hashlib.sha256(changes).hexdigest()


async def _merge(run: ActiveRun) -> tuple[str, list[str], list[str], CoderAnswer]:
    pull = await their_pull(run)
    tip = (await run.mirror.branches())[pull.base]
    if await is_ancestor(run.mirror.git, tip, run.base):
        raise Stop("talk.up_to_date", branch=pull.branch, base=pull.base)
    tree, conflicts = await apply_on(run, run.base, "merge", "--no-ff", tip)
    summary = f"Merges {pull.base} into {pull.branch}. A rebase would have needed a force-push."
    answer = CoderAnswer(summary=summary, type="chore", subject=f"merge {pull.base}")
    return tree, conflicts, [run.base, tip], answer


def _merge_plan(run: ActiveRun, goal: str, conflicts: list[str]) -> Plan:
    """Make the plan for a merge of the base. Only a merge with conflicts needs a reviewer."""
    kept = Criterion(text="Each conflict is resolved so that both sides' intent is kept.")
    tier = "lite" if conflicts else "trivial"
    return Plan.model_validate(
        {"revision": 1, "tier": tier, "goal": goal, "base": run.base, "files": conflicts}
        | {"acceptance": [kept] if conflicts else []}
    )


async def _pick(run: ActiveRun, action: GitAction) -> tuple[str, list[str], list[str], CoderAnswer]:
    source, is_revert = await _source(run), action is GitAction.REVERT
    if is_revert and not source.is_merged:
        raise Stop("talk.not_merged", name=source.name)
    git = (await run.workspace()).git
    # The octo-spec records tell of the first task, and this one writes its own.
    left_out = (f":!{path}" for path in SPEC_RECORDS)
    patch = await git.raw("diff", "--binary", "--no-renames", source.start, source.head, "--", *left_out)
    if not patch:
        raise Stop("talk.no_difference", branch=run.task.base_branch, action=action)
    async with git.with_index(source.start) as indexed:
        await indexed("apply", "--cached", "--whitespace=nowarn", stdin=patch)
        change = await commit_tree(run, await indexed("write-tree"), source.title, source.start)
    tree, conflicts = await apply_on(run, run.base, "revert" if is_revert else "cherry-pick", change)
    subject = source.title.partition(": ")[2] or source.title
    answer = CoderAnswer(
        summary=f"Reverts {source.name}: {subject}."
        if is_revert
        else f"Backports {source.name} to {run.task.base_branch}: {subject}.",
        subject=f'revert "{subject}"' if is_revert else f"{subject} (backport)",
    )
    return tree, conflicts, [run.base], answer


async def _source(run: ActiveRun) -> Source:
    options, git = run.task.options, (await run.workspace()).git
    if options.source_pull:
        pull = await run.forge.pull_request(options.source_pull)
        if not (pull and pull.start):
            raise Stop("no_such_pull", number=options.source_pull)
        online = git.online(await run.forge.git_config())
        await online("fetch", "-q", run.forge.url, f"+{pull.ref}:refs/source")
        return Source(pull.url, sanitize(pull.title), pull.start, "refs/source", pull.state == "merged")
    with run.db.read() as session:
        task = session.get_one(Task, options.follows)
    if not (task.base and task.pushed and await git.succeeds("cat-file", "-e", task.pushed)):
        raise Stop("talk.nothing_pushed", task=task.name)
    is_merged = await is_ancestor(git, task.pushed, run.base)
    return Source(task.name, task.pr_title or task.title, task.base, task.pushed, is_merged)
