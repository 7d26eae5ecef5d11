"""Going on with a task after its base was changed or lost, or after its records were put back in time."""

from sqlalchemy import select

from bot.change.branch import pull_state, slug_of, start_afresh
from bot.change.coding import coder_answer
from bot.change.commits import MAX_DIFF, SPEC_RECORDS, Commits, commit_work, message, subject_line
from bot.change.pulls import own_pull
from bot.domain.slug import Slug
from bot.runtime.active import ActiveRun
from bot.store.tables import Progress, Pull, Task, Work
from bot.store.tasks import instructions_of, runs_of
from bot.workspace.git import GitError


async def follow_base_branch(run: ActiveRun, name: str) -> None:
    """Make this the task's base branch, and its open PR's, unless a person has aimed that elsewhere."""
    if name == run.task.base_branch:
        return
    pull = await own_pull(run)
    if pull and pull.state == "open" and pull.base == run.task.base_branch:
        await run.forge.retarget(pull.number, name)
    with run.write():
        run.task.base_branch = name


async def replace_lost_base(run: ActiveRun, base_tip: str) -> None:
    """Rebuild the work from its branch or its diff, if a force-push has purged its base commit."""
    git, task = run.mirror.git, run.task
    if run.base == base_tip or await git.succeeds("cat-file", "-e", run.base):
        return
    tip = (await run.mirror.branches()).get(task.branch or "") if task.pushed else None
    state = await pull_state(run, await own_pull(run), tip, base_tip) if task.pushed else "closed"
    if tip and state == "open":
        await _take_branch(run, task.branch or "", tip, base_tip, done_until=0)
        return
    with run.write() as session:
        task, work = run.task, session.get_one(Work, task.id)
        diff, work.commits, work.pack = work.diff or "", None, None
        task.base, task.parents = base_tip, [base_tip]
        task.head = task.candidate = task.pushed = task.pr_number = task.pr_url = task.pr_title = None
        # Until the diff is seen to apply, it is all to be done again.
        lost = (Progress.DONE,) if state == "merged" else (Progress.DONE, Progress.PUBLISHED)
        undone = [each for each in instructions_of(session, run.row) if each.progress in lost]
        for each in undone:
            each.progress = Progress.PENDING
    if state == "merged":
        start_afresh(run)
    elif commits := await _applied(run, diff):
        with run.write() as session:
            commits.keep(session, run.task)
            for each in undone:
                session.merge(each).progress = Progress.DONE
    run.remark("forge.moved" if run.task.head else "forge.redone", base=run.task.base_branch)


async def find_earlier_push(run: ActiveRun) -> bool:
    """Take up a branch that this task has pushed without a record of it, as after a restored backup."""
    task, git, branches = run.task, run.mirror.git, await run.mirror.branches()
    stem, base_tip = task.slug or slug_of(task), branches.get(task.base_branch or "")
    likely = {name: tip for name, tip in branches.items() if stem[:30] in name}
    if task.pushed or not (likely and base_tip):
        return False
    with run.db.read() as session:
        if session.scalar(select(Pull.id).where(Pull.task_id == task.id).limit(1)):
            return False
        others = select(Task.branch).where(Task.repo == task.repo, Task.id != task.id)
        taken = set(session.scalars(others.where(Task.branch.in_(likely))))
        # The bot dates each commit with the second in which its run was opened.
        opened = {f"{each.created_at:.0f}": each.id for each in runs_of(session, task.id)}
    for name, tip in likely.items():
        if name in taken or tip == task.candidate:
            continue
        dates = await git("log", "--format=%at", "--grep=^Requested-by: ", f"{base_tip}..{tip}")
        if runs := [opened[date] for date in dates.split() if date in opened]:
            await _take_branch(run, name, tip, base_tip, done_until=max(runs))
            run.remark("forge.found_again", branch=name)
            return True
    return False


async def _take_branch(run: ActiveRun, name: str, tip: str, base_tip: str, *, done_until: int) -> None:
    """Replace the unpushed work with the remote's branch. Runs after `done_until` are to do again."""
    base = await run.mirror.git("merge-base", tip, base_tip)
    commits = await Commits.of(run, run.mirror.git, base, tip)
    pull = next((each for each in await run.forge.open_pulls() if each.branch == name), None)
    with run.write() as session:
        task = run.task
        task.branch, task.base, task.pushed, task.parents = name, base, tip, [tip]
        task.slug = task.slug or Slug.of(name.rpartition("/")[2])
        commits.keep(session, task)
        for each in instructions_of(session, run.row):
            if each.progress == Progress.DONE:
                each.progress = Progress.PUBLISHED if each.run_id <= done_until else Progress.PENDING
        if pull and not task.pr_number:
            task.pr_number, task.pr_url = pull.number, pull.url
            session.add(Pull(task=task, number=pull.number, url=pull.url, checked=tip))
    await (await run.workspace()).discard("coder")


async def _applied(run: ActiveRun, diff: str) -> Commits | None:
    """The stored diff as a commit on the base. None if it is incomplete, or doesn't apply."""
    if len(diff) >= MAX_DIFF or "\ufffd" in diff:
        return None
    git, answer = (await run.workspace()).git, coder_answer(run)
    async with git.with_index(run.base) as indexed:
        # The octo-spec records are written anew.
        left_out = (f"--exclude={path}*" for path in SPEC_RECORDS)
        try:
            await indexed("apply", "--cached", *left_out, stdin=f"{diff}\n".encode())
        except GitError:
            return None
        tree = await indexed("write-tree")
    text = message(run, subject_line(run, answer), answer.summary)
    return await Commits.of(run, git, run.base, await commit_work(run, tree, text, [run.base]))
