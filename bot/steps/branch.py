"""A task's branch: naming it, committing to it, and following what others do on the remote."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.runs.tables import Task, Work
from bot.slug import Slug
from bot.steps.active import ActiveRun
from bot.workspace.git import Git

MAX_DIFF = 2**20


async def choose_branch(run: ActiveRun) -> None:
    remote = await run.mirror.branches()
    with run.write() as session:
        task = run.task
        taken = {slug for slug in session.scalars(select(Task.slug).where(Task.repo == task.repo)) if slug}
        # Any part of a name: git can't have both `fix/login` and `fix/login/old`.
        taken |= {part for branch in remote for part in branch.split("/")}
        task.slug = Slug.of(task.title).unique(taken)
        joint = "-" if task.change_type in remote else "/"
        task.branch = f"{task.change_type}{joint}{task.slug}"


async def commit_tree(run: ActiveRun, tree: str, message: str, *parents: str) -> str:
    identity = run.config.identity
    names = {f"GIT_{who}_{key.upper()}": value for who in ("AUTHOR", "COMMITTER") for key, value in identity}
    git = Git((await run.workspace()).git.folder, env=names)
    return await git("commit-tree", tree, *(f"-p{parent}" for parent in parents), stdin=message.encode())


@dataclass(frozen=True)
class Commits:
    """The work from `base` to `head`, ready to be stored."""

    head: str
    pack: bytes
    diff: str

    @classmethod
    async def of(cls, git: Git, base: str, head: str) -> "Commits":
        pack = await git.raw("pack-objects", "-q", "--revs", "--stdout", stdin=f"{head}\n^{base}\n".encode())
        return cls(head, pack, (await git("diff", base, head))[:MAX_DIFF].replace("\0", ""))

    def keep(self, session: Session, task: Task) -> None:
        task.head = None if self.head == task.base else self.head
        work = session.get_one(Work, task.id)
        work.commits, work.diff = self.pack, self.diff


async def catch_up(run: ActiveRun) -> bool:
    """Whether the work had to be moved, and so needs checking again."""
    await run.mirror.fetch(await run.forge.git_config())
    return await follow_remote(run)


async def follow_remote(run: ActiveRun) -> bool:
    task, branches = run.task, await run.mirror.branches()
    tip, base_tip = branches.get(task.branch or ""), branches.get(task.base_branch or "")
    if not task.pushed:
        if tip and tip != task.head:
            await choose_branch(run)
        return False
    if base_tip and await _is_over(run, tip, base_tip):
        run.remark("new_pull_request", old=task.pr_url or task.branch)
        await _move(run, onto=base_tip, base=base_tip)
        await choose_branch(run)
        return True
    if tip and tip not in (task.pushed, task.head):
        base = await run.mirror.git("merge-base", tip, base_tip) if base_tip else run.base
        await _move(run, onto=tip, base=base)
        return True
    return False


async def conflicted(git: Git, base: str, head: str) -> list[str]:
    return await git.paths("diff", "--name-only", "--diff-filter=d", "-G^<<<<<<< HEAD$", base, head)


async def _is_over(run: ActiveRun, tip: str | None, base_tip: str) -> bool:
    """Whether the branch was merged, closed or deleted, so that a push to it would be lost."""
    if tip is None:
        return True
    if run.task.pr_number and (pull := await run.forge.pull_request(run.task.pr_number)):
        return pull.state != "open"
    return await run.mirror.git.succeeds("merge-base", "--is-ancestor", tip, base_tip)


async def _move(run: ActiveRun, *, onto: str, base: str) -> None:
    """Put the unpushed work on top of `onto`. Conflict markers stay in, for the coder to resolve."""
    workspace, head = await run.workspace(), onto
    for commit in (await workspace.git("rev-list", "--reverse", f"{run.task.pushed}..{run.head}")).split():
        async with workspace.bare_checkout(head) as worktree:
            await worktree.git.succeeds("cherry-pick", "--no-commit", commit)
            # Only git has written in this tree, so `add` is safe here.
            await worktree.git("add", "--update")
            tree = await worktree.git("write-tree")
        head = await commit_tree(run, tree, await workspace.git("show", "-s", "--format=%B", commit), head)
    commits = await Commits.of(workspace.git, base, head)
    await workspace.discard("coder")
    with run.write() as session:
        task = run.task
        task.base, task.pushed = base, onto
        if onto == base:
            task.pushed = task.pr_number = task.pr_url = task.pr_title = None
        commits.keep(session, task)
