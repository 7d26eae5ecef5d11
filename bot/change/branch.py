"""A task's branch: naming it, and following what others do on the remote."""

import re
from typing import Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.change.commits import Commits, commit_tree, commit_work
from bot.change.pulls import own_pull
from bot.config.logs import masked
from bot.domain.kinds import Cause
from bot.domain.problems import Stop
from bot.domain.slug import Slug
from bot.forges import PullRequest
from bot.runtime.active import ActiveRun
from bot.runtime.agent import coder_pushes
from bot.store.tables import KeyValue, Progress, Run, Task, Work
from bot.store.tasks import instruct, instructions_of, runs_of
from bot.workspace.git import Git, GitError


async def choose_branch(run: ActiveRun) -> None:
    remote = await run.mirror.branches()
    briefs = await run.mirror.git.paths("ls-tree", "--name-only", run.base, ".octospec/tasks/")
    with run.write() as session:
        task = run.task
        taken = {slug for slug in session.scalars(select(Task.slug).where(Task.repo == task.repo)) if slug}
        # Any part of a name: git can't have both `fix/login` and `fix/login/old`.
        taken |= {part for name in (*remote, *briefs) for part in name.split("/")}
        task.slug = slug_of(task).unique(taken)
        kind = run.repo.branch_prefix + task.change_type
        task.branch, task.candidate = f"{kind}{'-' if kind in remote else '/'}{task.slug}", None


def slug_of(task: Task) -> Slug:
    """The slug that the task gets if no other has it."""
    words = re.sub(rf"(?i)^{task.change_type}\b\W*(the )?(?=\w)", "", masked(task.title))
    return task.options.slug or Slug.of(words)


def replaces_branch(task: Task) -> bool:
    """Whether the work was moved to another base, so that its next push replaces the pushed commits."""
    return task.pushed is not None and task.parents == [task.base]


async def drop_cancelled_work(run: ActiveRun) -> None:
    """Drop the unpushed work of a cancelled follow-up, unless this run is its retry."""
    if run.row.cause == Cause.RETRY or not run.task.pushed:
        return
    with run.write() as session:
        task = run.task
        cancelled = {each.id for each in runs_of(session, task.id) if _was_stopped(each)}
        unpublished = [
            each for each in instructions_of(session, run.row) if each.progress != Progress.PUBLISHED
        ]
        if not any(each.run_id in cancelled for each in unpublished):
            return
        for each in unpublished:
            each.progress = Progress.WITHDRAWN if each.run_id in cancelled else Progress.PENDING
        assert task.pushed
        if replaces_branch(task) and (moved := session.get(KeyValue, f"moved:{task.id}")) and moved.facts:
            task.base = moved.facts["base"]
        task.head, task.candidate, task.parents = task.pushed, task.pushed, [task.pushed]
        task.plan, session.get_one(Work, task.id).session = task.published_plan, None


async def follow_remote(run: ActiveRun, *, merge_base: bool = False) -> None:
    """Put the unpushed work on top of a teammate's push, or on a new branch if its PR is over."""
    task, branches = run.task, await run.mirror.branches()
    tip, base_tip = branches.get(task.branch or ""), branches.get(task.base_branch or "", run.base)
    pushed_to = base_tip if task.options.pull and not tip else tip
    if pushed_to and pushed_to == task.candidate and pushed_to != task.pushed:
        return  # our own push, which a crash kept us from recording
    git = run.mirror.git
    # It was force-pushed, or another branch is the base now.
    base_replaced = base_tip != run.base and not await is_ancestor(git, run.base, base_tip)
    if not task.pushed:
        if base_replaced or (merge_base and base_tip != run.base):
            await _rebuild(run, base_tip, base_tip)
        if tip:
            await choose_branch(run)
        return
    pull = await own_pull(run)
    if pull and pull.base != task.base_branch:
        # A person has aimed it elsewhere, and the configured base must not be brought into it.
        base_tip, base_replaced = run.base, False
    if (state := await pull_state(run, pull, tip, base_tip)) != "open":
        run.remark("new_pull_request", old=task.pr_url or task.branch)
        await _rebuild(run, base_tip, base_tip, whole=state == "closed")
        if not run.task.head and run.pending():
            start_afresh(run)
        await choose_branch(run)
    elif tip and replaces_branch(task) and not await is_ancestor(git, task.pushed, tip):
        # Someone has rebased the branch before the bot's own move was pushed.
        await _rebuild(run, tip, await git("merge-base", tip, base_tip))
    elif tip and replaces_branch(task):
        if base_replaced or tip != task.pushed:
            await _move(run, tip, base_tip)
    elif tip and base_replaced:
        if await is_ancestor(git, run.base, tip):
            await _move(run, tip, base_tip)
        else:
            # Someone has rebased the branch already.
            await _rebuild(run, tip, await git("merge-base", tip, base_tip))
    elif tip and (tip != task.pushed or (merge_base and base_tip != run.base)):
        wanted = base_tip if merge_base else run.base
        if await is_ancestor(git, wanted, tip):
            await _rebuild(run, tip, await git("merge-base", tip, base_tip))
        else:
            await _rebuild(run, tip, wanted, merge=True)


async def is_ancestor(git: Git, commit: str, of: str) -> bool:
    return await git.succeeds("merge-base", "--is-ancestor", commit, of)


async def conflicted(git: Git, base: str, head: str) -> list[str]:
    """The changed files that still hold one of our conflict markers."""
    touched = await git.paths("diff", "--name-only", "--diff-filter=d", "-G^<<<<<<< HEAD", base, head)
    return [path for path in touched if b"\n<<<<<<< HEAD" in b"\n" + (await git.read(head, path) or b"")]


def start_afresh(run: ActiveRun) -> None:
    """Forget the plan and the conversation of work that has been merged into the base."""
    with run.write() as session:
        run.task.plan, run.task.least_tier, session.get_one(Work, run.task.id).session = None, "trivial", None
        for each in instructions_of(session, run.row):
            each.planned = False
            if each.progress == Progress.PUBLISHED:
                each.progress = Progress.WITHDRAWN


def _was_stopped(run: Run) -> bool:
    return run.result is not None and run.result.outcome == "AbortedByHuman"


async def pull_state(
    run: ActiveRun, pull: PullRequest | None, tip: str | None, base_tip: str
) -> Literal["open", "merged", "closed"]:
    """Tell whether the pushed work is open, merged or closed. With no PR, judge by the branch."""
    if pull:
        return pull.state if tip or pull.state != "open" else "closed"
    if await is_ancestor(run.mirror.git, tip or run.task.pushed or "", base_tip):
        return "merged"
    return "open" if tip else "closed"


async def _rebuild(run: ActiveRun, onto: str, base: str, *, merge: bool = False, whole: bool = False) -> None:
    """Rebuild the unpushed work on the commit `onto`.

    `merge`: bring in `base` first. `whole`: carry the pushed work too. Conflicts are left to the coder.
    """
    workspace, task = await run.workspace(), run.task
    work = run.head if run.head not in task.parents else None
    text = await workspace.git("show", "-s", "--format=%B", run.head)
    if whole:
        work = await commit_tree(run, f"{run.head}^{{tree}}", text, run.base)
    head, parents, conflicts = onto, [onto], list[str]()
    if merge:
        tree, conflicts = await apply_on(run, onto, "merge", "--no-ff", base)
        head = await commit_tree(run, tree, f"chore: merge {task.base_branch}\n", onto, base)
        # With conflicts, the coder's commit is the merge, so that no marker is ever published.
        parents = [onto, base] if conflicts else [head]
    if work:
        tree, more = await apply_on(run, head, "cherry-pick", "--mainline=1", work)
        head, conflicts = await commit_work(run, tree, text, parents), conflicts + more
    commits = await Commits.of(run, workspace.git, base, head)
    await workspace.discard("coder")
    with run.write() as session:
        task = run.task
        task.base, task.pushed, task.parents = base, onto, parents
        if onto == base:
            task.pushed = task.pr_number = task.pr_url = task.pr_title = None
        commits.keep(session, task)
        ask_to_resolve(session, run.row, conflicts)


async def _move(run: ActiveRun, tip: str, base: str) -> None:
    """Make all that the branch changes one commit on `base`, without the commits of its old base."""
    workspace, task, pushed = await run.workspace(), run.task, run.task.pushed
    assert pushed
    # The push replaces the branch, which must cost nobody else a commit.
    others = await run.mirror.git(
        "rev-list", "--no-merges", "--invert-grep", "--grep=^Requested-by: ", f"{run.base}..{tip}"
    )
    if others or coder_pushes(run.config):
        raise Stop("forge.base_replaced", base=task.base_branch, ours=False)
    text, head, conflicts = await workspace.git("show", "-s", "--format=%B", run.head), base, list[str]()
    changes = [(run.base, run.head), *([(pushed, tip)] if tip != pushed else [])]
    for start, end in changes:
        change = await commit_tree(run, f"{end}^{{tree}}", text, start)
        tree, more = await apply_on(run, head, "cherry-pick", "--mainline=1", change)
        head, conflicts = await commit_work(run, tree, text, [base]), conflicts + more
    commits = await Commits.of(run, workspace.git, base, head)
    await workspace.discard("coder")
    with run.write() as session:
        task = run.task
        if not replaces_branch(task):
            session.merge(KeyValue(name=f"moved:{task.id}", facts={"base": task.base}))
        task.base, task.pushed, task.parents = base, tip, [base]
        commits.keep(session, task)
        ask_to_resolve(session, run.row, conflicts)
    run.remark("forge.moved", base=task.base_branch)


def ask_to_resolve(session: Session, run: Run, conflicts: list[str]) -> None:
    if conflicts:
        paths = "\n".join(dict.fromkeys(conflicts))
        instruct(session, run, "conflict", run.request.model_copy(update={"text": paths, "quote": None}))


async def apply_on(run: ActiveRun, commit: str, command: str, *args: str) -> tuple[str, list[str]]:
    """Merge or cherry-pick on `commit`. Gives the tree, with any conflict markers, and the conflicts."""
    async with (await run.workspace()).bare_checkout(commit) as worktree:
        git, identity = worktree.git, ("-c", "user.name=x", "-c", "user.email=x@x")
        clean = await git.succeeds(*identity, command, "--no-commit", *args)
        conflicts = await git.paths("diff", "--name-only", "--diff-filter=U")
        if not (clean or conflicts):
            raise GitError(f"git {command} failed")
        if conflicts:
            # Only git has written in this tree, so `add` is safe here. All else is in the index already.
            await git("--literal-pathspecs", "add", "--update", "--", *conflicts)
        return await git("write-tree"), conflicts
