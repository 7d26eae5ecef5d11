"""A task's branch: naming it, and following what others do on the remote."""

import re
from typing import Literal

from sqlalchemy import select

from bot.runs.tables import Progress, Run, Task, Work
from bot.runs.tasks import instruct, instructions_of, runs_of
from bot.slug import Slug
from bot.steps.active import ActiveRun
from bot.steps.commits import Commits, commit_tree, commit_work
from bot.workspace.git import Git, GitError


async def choose_branch(run: ActiveRun) -> None:
    remote = await run.mirror.branches()
    briefs = await run.mirror.git.paths("ls-tree", "--name-only", run.base, ".octospec/tasks/")
    with run.write() as session:
        task = run.task
        taken = {slug for slug in session.scalars(select(Task.slug).where(Task.repo == task.repo)) if slug}
        # Any part of a name: git can't have both `fix/login` and `fix/login/old`.
        taken |= {part for name in (*remote, *briefs) for part in name.split("/")}
        task.slug = Slug.of(re.sub(rf"(?i)^{task.change_type}\b\W*(the )?(?=\w)", "", task.title)).unique(
            taken
        )
        joint = "-" if task.change_type in remote else "/"
        task.branch, task.candidate = f"{task.change_type}{joint}{task.slug}", None


async def drop_cancelled_work(run: ActiveRun) -> None:
    """Half of a cancelled follow-up must not ride along with the next. Only `retry` goes on from it."""
    with run.write() as session:
        task = run.task
        cancelled = {each.id for each in runs_of(session, task.id) if _was_stopped(each)}
        unpublished = [
            each for each in instructions_of(session, run.row) if each.progress != Progress.PUBLISHED
        ]
        if (
            run.row.cause == "retry"
            or not task.pushed
            or not any(each.run_id in cancelled for each in unpublished)
        ):
            return
        for each in unpublished:
            each.progress = Progress.WITHDRAWN if each.run_id in cancelled else Progress.PENDING
        task.head, task.candidate, task.parents = task.pushed, task.pushed, [task.pushed]
        task.plan, session.get_one(Work, task.id).session = task.published_plan, None


async def follow_remote(run: ActiveRun, *, merge_base: bool = False) -> None:
    """Put the unpushed work on top of a teammate's push, or on a new branch if its PR is over."""
    task, branches = run.task, await run.mirror.branches()
    tip, base_tip = branches.get(task.branch or ""), branches.get(task.base_branch or "", run.base)
    if tip and tip == task.candidate and tip != task.pushed:
        return  # our own push, which a crash kept us from recording
    if not task.pushed:
        if merge_base and base_tip != run.base:
            await _rebuild(run, base_tip, base_tip)
        if tip:
            await choose_branch(run)
    elif (state := await _state(run, tip, base_tip)) != "open":
        run.remark("new_pull_request", old=task.pr_url or task.branch)
        await _rebuild(run, base_tip, base_tip, whole=state == "closed")
        if not run.task.head and run.pending():
            _start_afresh(run)
        await choose_branch(run)
    elif tip and (tip != task.pushed or (merge_base and base_tip != run.base)):
        git, wanted = run.mirror.git, base_tip if merge_base else run.base
        if await git.succeeds("merge-base", "--is-ancestor", wanted, tip):
            await _rebuild(run, tip, await git("merge-base", tip, base_tip))
        else:
            await _rebuild(run, tip, wanted, merge=True)


async def conflicted(git: Git, base: str, head: str) -> list[str]:
    """The changed files that still hold one of our conflict markers."""
    touched = await git.paths("diff", "--name-only", "--diff-filter=d", "-G^<<<<<<< HEAD", base, head)
    return [path for path in touched if b"\n<<<<<<< HEAD" in b"\n" + (await git.read(head, path) or b"")]


def _start_afresh(run: ActiveRun) -> None:
    """What is merged is the base now, so the next change gets a plan and a conversation of its own."""
    with run.write() as session:
        run.task.plan, run.task.least_tier, session.get_one(Work, run.task.id).session = None, "trivial", None
        for each in instructions_of(session, run.row):
            each.planned = False
            if each.progress == Progress.PUBLISHED:
                each.progress = Progress.WITHDRAWN


def _was_stopped(run: Run) -> bool:
    return run.result is not None and run.result.outcome == "AbortedByHuman"


async def _state(run: ActiveRun, tip: str | None, base_tip: str) -> Literal["open", "merged", "closed"]:
    if run.task.pr_number and (pull := await run.forge.pull_request(run.task.pr_number)):
        return pull.state if tip or pull.state != "open" else "closed"
    if await run.mirror.git.succeeds("merge-base", "--is-ancestor", tip or run.task.pushed or "", base_tip):
        return "merged"
    return "open" if tip else "closed"


async def _rebuild(run: ActiveRun, onto: str, base: str, *, merge: bool = False, whole: bool = False) -> None:
    """`merge`: bring in `base` first. `whole`: carry the pushed work too. Conflicts are left to the coder."""
    workspace, task = await run.workspace(), run.task
    work = run.head if run.head not in task.parents else None
    text = await workspace.git("show", "-s", "--format=%B", run.head)
    if whole:
        work = await commit_tree(run, f"{run.head}^{{tree}}", text, run.base)
    head, parents, conflicts = onto, [onto], list[str]()
    if merge:
        tree, conflicts = await _apply(run, onto, "merge", "--no-ff", base)
        head = await commit_tree(run, tree, f"chore: merge {task.base_branch}\n", onto, base)
        # With conflicts, the coder's commit is the merge, so that no marker is ever published.
        parents = [onto, base] if conflicts else [head]
    if work:
        tree, more = await _apply(run, head, "cherry-pick", "--mainline=1", work)
        head, conflicts = await commit_work(run, tree, text, parents), conflicts + more
    commits = await Commits.of(workspace.git, base, head)
    await workspace.discard("coder")
    with run.write() as session:
        task = run.task
        task.base, task.pushed, task.parents = base, onto, parents
        if onto == base:
            task.pushed = task.pr_number = task.pr_url = task.pr_title = None
        commits.keep(session, task)
        if conflicts:
            paths = "\n".join(dict.fromkeys(conflicts))
            instruct(
                session,
                run.row,
                "conflict",
                run.row.request.model_copy(update={"text": paths, "quote": None}),
            )


async def _apply(run: ActiveRun, commit: str, command: str, *args: str) -> tuple[str, list[str]]:
    """The tree that a merge or a cherry-pick gives on `commit`, markers included, and its conflicts."""
    async with (await run.workspace()).bare_checkout(commit) as worktree:
        git, identity = worktree.git, ("-c", "user.name=x", "-c", "user.email=x@x")
        clean = await git.succeeds(*identity, command, "--no-commit", *args)
        conflicts = await git.paths("diff", "--name-only", "--diff-filter=U")
        if not (clean or conflicts):
            raise GitError(f"git {command} failed")
        # Only git has written in this tree, so `add` is safe here.
        await git("add", "--update")
        return await git("write-tree"), conflicts
