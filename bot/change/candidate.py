"""The candidate: the coder's commit with octo-spec's files, which the bot writes and the coder can't edit."""

from datetime import UTC, datetime

from bot.change.coding import coder_answer, rules_for
from bot.change.commits import Commits, commit_tree, commit_work, message, subject_line, tree_with
from bot.domain.kinds import WaitKind
from bot.domain.problems import Problem
from bot.octospec import Approval, Brief, Spec, land_learning, lint, task_files, wants_red_commit
from bot.runtime.active import ActiveRun
from bot.store.tables import Work
from bot.store.waits import approvals_of
from bot.verify.paths import is_test


async def make_candidate(run: ActiveRun) -> str:
    if run.task.candidate:
        return run.task.candidate
    git, spec, learned = (await run.workspace()).git, await run.spec(), None
    candidate = run.head
    # A person's branch gets no records of the bot's task.
    if spec and run.head not in run.task.parents and not run.task.options.pull:
        candidate, learned = await _with_spec_records(run, spec)
    # The coder's own commit is stored already.
    commits = None if candidate == run.head else await Commits.of(run, git, run.base, run.head, candidate)
    with run.write() as session:
        if commits:
            commits.keep(session, run.task)
        run.task.candidate = candidate
        session.get_one(Work, run.task.id).learned = learned
    return candidate


async def lint_gaps(run: ActiveRun, commit: str) -> list[Problem]:
    git = (await run.workspace()).git
    edited = await git.paths("diff", "--name-only", "--diff-filter=d", run.base, commit, "--", ".octospec")
    found = lint({path: await git.read(commit, path) or b"" for path in edited})
    return [Problem(code="lint", facts={"path": path, "detail": detail}) for path, detail in found]


async def _with_spec_records(run: ActiveRun, spec: Spec) -> tuple[str, str | None]:
    git, task, answer = (await run.workspace()).git, run.task, coder_answer(run)
    assert task.slug
    brief, parents = _brief(run, answer.summary), task.parents
    remember = answer.learning.rule if answer.learning else ""
    trivial = run.plan.tier == "trivial"
    files = await task_files(
        git,
        parents[0],
        spec,
        brief,
        await rules_for(run),
        result=answer.summary,
        remember=remember,
        trivial=trivial,
    )
    if not trivial and len(parents) == 1 and wants_red_commit(spec, run.plan.change_class):
        parents = [await _red_commit(run, parents[0])]
    text = await git("show", "-s", "--format=%B", run.head)
    commit = await commit_tree(run, await tree_with(git, run.head, files), text, *parents)
    pending = run.repo.learnings == "pending"
    landed = answer.learning and await land_learning(
        git, commit, spec, answer.learning, task_slug=task.slug, at=brief.at, pending=pending
    )
    if not landed:
        return commit, None
    rule, files = landed
    path = next(path for path in files if path.endswith(f"/{rule}.md"))
    text = message(run, f"docs: {'add' if '/rules/' in path else 'stage'} the rule {rule}")
    return await commit_tree(run, await tree_with(git, commit, files), text, commit), path


async def _red_commit(run: ActiveRun, parent: str) -> str:
    """Commit the tests alone, to stand before the code that makes them pass."""
    git = (await run.workspace()).git
    edited = await git.paths("diff", "--name-only", "--diff-filter=d", "--no-renames", parent, run.head)
    tests = {path: await git.read(run.head, path) or b"" for path in edited if is_test(path)}
    return await commit_work(
        run, await tree_with(git, parent, tests), message(run, f"red: {run.task.slug}"), [parent]
    )


def _brief(run: ActiveRun, summary: str) -> Brief:
    plan, task = run.plan, run.task
    with run.db.read() as session:
        approved = approvals_of(session, task.id, WaitKind.PLAN)
    approvals = [
        Approval(revision=int(revision), by=wait.answered_by or "", at=_time(wait.answered_at or 0))
        for revision, wait in approved.items()
    ]
    announced = "\n".join(f"Changes a check, {each.what}: {each.reason}" for each in plan.announced)
    return Brief(
        slug=task.slug,
        title=(task.pr_title or subject_line(run, coder_answer(run))).partition(": ")[2],
        goal=plan.goal or summary,
        background=announced,
        design=plan.design,
        test_strategy=plan.test_strategy,
        discovery=plan.discovery,
        load_bearing=[*plan.load_bearing, *plan.touches],
        out_of_scope=plan.out_of_scope,
        acceptance=[
            f"{each.text} (check: {each.check})" if each.check else each.text for each in plan.acceptance
        ],
        change_class=plan.change_class,
        revision=plan.revision,
        approvals=approvals,
        iterations=[f"Revision {plan.revision}: {summary}"],
        base=plan.base,
        at=_time(run.row.created_at),
    )


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)
