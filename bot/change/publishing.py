"""Pushing the checked commit and opening its pull request."""

import hashlib
from collections.abc import Collection

import prompts
from bot.change.branch import follow_remote, is_ancestor, replaces_branch
from bot.change.coding import coder_answer
from bot.change.commits import SPEC_RECORDS, changed_lines, subject_line
from bot.change.completion import Completion
from bot.change.pull_text import clip, pull_text
from bot.change.pulls import has_committed, note_commit, own_pull
from bot.change.recovery import find_earlier_push, follow_base_branch
from bot.change.their_pull import push_to_their_pull, start_from_push
from bot.change.unchanged import show_already_so
from bot.change.untested import UNTESTED
from bot.config.logs import redact
from bot.domain.kinds import Cause, ResultShape, WaitKind
from bot.domain.outcome import Delivery, Outcome, Result, Size
from bot.domain.problems import Problem, Stop
from bot.domain.secrets import find_secrets
from bot.forges import ForgeError, PullRequest, sanitize
from bot.forges.description import bare_title, part, revised_body, revised_title, without_marks
from bot.runtime.active import ActiveRun
from bot.runtime.agent import coder_pushes
from bot.store.progress import remarks
from bot.store.tables import Progress, Pull, Work
from bot.store.tasks import instructions_of, pull_of
from bot.store.waits import Waiting, approvals_of
from bot.verify.paths import is_ci
from bot.workspace.git import GitError

MAX_CHAT_SUMMARY = 400


async def seal(run: ActiveRun, checked: Completion) -> bool:
    """Close the run to further instructions.

    False if the check is out of date: the branch has moved, the plan is outgrown, or more was asked.
    """
    if checked.verification and (run.task.pushed or await _remote_has_news(run)):
        base_branch, _ = await run.mirror.update(run.repo.base, await run.forge.git_config())
        await follow_base_branch(run, base_branch)
        await find_earlier_push(run)
        await follow_remote(run)
    with run.write() as session:
        asked = any(each.progress == Progress.PENDING for each in instructions_of(session, run.row))
        current = (
            run.task.candidate == checked.verification.commit if checked.verification else not run.task.head
        )
        run.row.sealed = current and not asked
    return run.row.sealed


async def _remote_has_news(run: ActiveRun) -> bool:
    """Whether a branch that was never pushed exists after all, or its base has moved."""
    base_branch, login = run.task.base_branch or "", await run.forge.git_config()
    return await run.mirror.remote_tips(login, base_branch, run.task.branch or "") != {base_branch: run.base}


async def nothing_to_change(run: ActiveRun, checked: Completion) -> Result:
    """End a run that changed nothing.

    A success only if the bot has seen for itself that what was asked is already so.
    """
    summary = _short_summary(run)
    with run.db.read() as session:
        blocked = any(each.code == "hosts_blocked" for each in remarks(session, run.id))
    try:
        if checked.gaps or checked.repairs:
            raise _nothing_proven(checked.gaps[0] if checked.gaps else Problem(code="gave_up"))
        if blocked:
            raise Stop("nothing_but_blocked")
        ran = await show_already_so(run, summary)
    except Stop:
        # So that `retry` asks the coder again.
        with run.write() as session:
            for each in instructions_of(session, run.row):
                each.progress = Progress.PENDING
        raise
    return Result(outcome=Outcome.SUCCEEDED, shape=ResultShape.NOTHING_TO_CHANGE, summary=summary, e2e=ran)


async def approval_needed(run: ActiveRun) -> Waiting | None:
    waiting = await unapproved_ci_edits(run)
    # A remote coder's edits are on the forge already. As a draft, its PR can't be merged meanwhile.
    if waiting and coder_pushes(run.config) and (now := await own_pull(run)):
        with run.write() as session:
            if pull := pull_of(session, run.task):
                pull.verified = None
        if not now.draft:
            await run.forge.publish(
                branch=now.branch, base=now.base, title=now.title, body=now.body, draft=True
            )
    return waiting


async def unapproved_ci_edits(run: ActiveRun) -> Waiting | None:
    git, commit = (await run.workspace()).git, run.task.candidate or run.head
    # What the bot or a teammate has pushed is decided. A remote coder pushes before anyone is asked.
    decided = None if coder_pushes(run.config) else run.task.pushed
    unpushed = set(await git.changed(decided or run.base, commit))
    paths = [path for path in await git.changed(run.base, commit) if is_ci(path) and path in unpushed]
    if not paths:
        return None
    diff = await git(
        "--literal-pathspecs", "diff", "--text", "--full-index", "-U1", run.base, commit, "--", *paths
    )
    # An approval holds for exactly these edits.
    subject = hashlib.sha256(diff.encode()).hexdigest()
    with run.db.read() as session:
        if subject in approvals_of(session, run.task.id, WaitKind.CI_EDIT):
            return None
    facts = {"paths": paths[:10], "diff": diff[-4000:]}
    return Waiting(why=Problem(code=WaitKind.CI_EDIT, facts=facts), subject=subject, attachment=diff)


async def publish(run: ActiveRun, checked: Completion) -> Result:
    task, verification, draft = run.task, checked.verification, bool(checked.gaps)
    assert verification
    commit, updated, learned = verification.commit, task.pr_title is not None, run.work().learned
    answer = coder_answer(run)
    title = subject_line(run, answer) if answer.subject or not task.pr_title else task.pr_title
    body = await pull_text(run, verification, checked.gaps)
    if kinds := find_secrets(f"{title}\n{body}".replace("\u200b", "")):
        raise Stop("secret_in_text", kinds=kinds)
    mine = [each for each in run.instructions() if each.run_id == run.id]
    if unchanged := commit == task.pushed and any(each.progress != Progress.PUBLISHED for each in mine):
        run.remark("no_new_commit")
    with run.db.read() as session:
        has_work = run.head not in task.parents or has_committed(session, run.row)
    # An answer that changed nothing is a reply, and no summary of the change.
    idle = checked.changed_nothing and not draft
    is_reply = idle or (bool(mine and task.pr_title) and not has_work)
    if is_reply:
        title = task.pr_title or title
    summary, risk = _short_summary(run), run.plan.risk
    if theirs := await push_to_their_pull(run, commit, without_marks(body), draft=draft):
        size = await _size_of(run, commit)
        delivery = Delivery(branch=theirs.branch, commit=commit, size=size, pr_url=theirs.url)
        start_from_push(run, theirs, commit)
    else:
        keep = ["summary"] if is_reply else []
        delivery = await deliver(run, commit, title, redact(body), draft=draft, keep=keep)
    delivery.is_reply, delivery.updated = is_reply, updated
    delivery.learned, delivery.risk = learned, risk
    if run.row.cause == Cause.REWORK and run.task.pr_number:
        reply = prompts.render(
            "pull_request/reply.md",
            commit=commit,
            summary=summary,
            draft=draft,
            unchanged=is_reply,
        )
        await run.forge.comment(run.task.pr_number, redact(reply), key=f"{task.name}-run-{run.id}")
    if unchanged and any(each.source == "ci" for each in mine):
        raise _nothing_proven(Problem(code="ci_unchanged"))
    outcome, shape = _ending(checked)
    return Result(
        outcome=outcome,
        shape=shape,
        summary=summary,
        delivery=delivery,
        verification=verification,
        gaps=checked.gaps,
        repairs=checked.repairs,
    )


def _ending(checked: Completion) -> tuple[Outcome, ResultShape]:
    if checked.gaps:
        is_untested = checked.gaps[0].code == UNTESTED
        return Outcome.UNVERIFIABLE, ResultShape.UNTESTED if is_untested else ResultShape.DRAFT
    if checked.changed_nothing:
        return Outcome.BLOCKED, ResultShape.UNCHANGED
    return Outcome.SUCCEEDED, ResultShape.READY


async def deliver(
    run: ActiveRun, commit: str, title: str, body: str, *, draft: bool, keep: Collection[str] = ()
) -> Delivery:
    """Push, and open or update the pull request. `keep` names the parts of its text that stay as they are."""
    branch, base_branch = run.task.branch, run.task.base_branch
    assert branch and base_branch
    run.note("publishing", branch=branch)
    await _push(run, commit)
    body = body if without_marks(body) != body else part("text", body)
    shown_title, as_draft, last = title, draft, run.task.pr_body or ""
    if (now := await own_pull(run)) and now.state == "open":
        shown_title = revised_title(now.title, run.task.pr_title, title)
        body = revised_body(now.body, last, body, keep)
        with run.db.read() as session:
            pull = pull_of(session, run.task)
        if pull and pull.retitled:
            title = shown_title = bare_title(now.title)
        # If the bot had left it ready, a person has made it a draft.
        as_draft = draft or bool(now.draft and pull and (pull.verified or pull.kept_draft))
        if pull and pull.kept_draft and not now.draft:
            with run.write() as session:
                session.get_one(Pull, pull.id).kept_draft = False
    elif keep and without_marks(last) != last:
        body = revised_body(last, last, body, keep)
    opened = await run.forge.publish(
        branch=branch, base=base_branch, title=shown_title, body=body, draft=as_draft
    )
    _record(run, commit, title, body, opened, draft=draft)
    if opened and not as_draft:
        await _request_reviewers(run, opened.number)
    return Delivery(branch=branch, commit=commit, size=await _size_of(run, commit), pr_url=run.task.pr_url)


async def _size_of(run: ActiveRun, commit: str) -> Size:
    changed = await changed_lines((await run.workspace()).git, run.base, commit)
    lines = [counts for path, counts in changed.items() if not path.startswith(SPEC_RECORDS)]
    return Size(
        files=len(lines), added=sum(each[0] for each in lines), removed=sum(each[1] for each in lines)
    )


async def _push(run: ActiveRun, commit: str) -> None:
    git, ref, pushed = (await run.workspace()).git, f"refs/heads/{run.task.branch}", run.task.pushed
    if pushed and not (replaces_branch(run.task) or await is_ancestor(git, pushed, commit)):
        raise Stop("branch_busy")
    # The lease makes the push fail if anyone else made or moved the branch.
    options = ("--no-follow-tags", f"--force-with-lease={ref}:{pushed or ''}")
    try:
        await git.online(await run.forge.git_config())("push", *options, run.forge.url, f"{commit}:{ref}")
    except GitError as error:
        raise Stop("push_failed", detail=str(error)) from None
    with run.write() as session:
        task = run.task
        if task.head not in task.parents:
            note_commit(session, run.row)
        task.pushed, task.head, task.parents, task.published_plan = commit, commit, [commit], task.plan
        for each in instructions_of(session, run.row):
            each.progress = Progress.PUBLISHED
        if pull := pull_of(session, task):
            pull.checked = commit


def _record(
    run: ActiveRun, commit: str, title: str, body: str, opened: PullRequest | None, *, draft: bool
) -> None:
    with run.write() as session:
        task = run.task
        task.pr_title, task.pr_body = title, body
        work = session.get_one(Work, task.id)
        work.answer = (work.answer or {}) | {"learning": None}
        if opened:
            task.pr_number, task.pr_url = opened.number, opened.url
            pull = pull_of(session, task) or Pull(task=task, number=opened.number, url=opened.url)
            pull.state, pull.checked, pull.verified = "open", commit, None if draft else commit
            pull.ci, pull.draft = None, opened.draft
            session.add(pull)


async def _request_reviewers(run: ActiveRun, number: int) -> None:
    logins = [reviewer.forge for reviewer in run.repo.reviewers if reviewer.forge]
    try:
        refused = await run.forge.request_reviewers(number, logins) if logins else []
    except ForgeError:
        refused = logins
    if refused:
        run.remark("reviewers_refused", logins=refused)


def _nothing_proven(gap: Problem) -> Stop:
    return Stop("nothing_proven", **prompts.in_each_language(gap.text))


def _short_summary(run: ActiveRun) -> str:
    return sanitize(clip(" ".join(coder_answer(run).summary.split()), MAX_CHAT_SUMMARY))
