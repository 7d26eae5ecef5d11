"""Pushing the checked commit and opening its pull request."""

import hashlib

import prompts
from bot.forges import ForgeError, fenced, inert
from bot.logs import redact
from bot.problems import Problem, Stop
from bot.runs import budget
from bot.runs.outcome import Delivery, Outcome, Result, Size
from bot.runs.tasks import runs_of
from bot.runs.waits import Waiting, is_approved
from bot.steps.active import ActiveRun
from bot.steps.coding import coder_answer, subject_line
from bot.steps.completion import Completion
from bot.verify.paths import is_ci
from bot.workspace.git import Git, GitError

MAX_CHAT_SUMMARY = 400
MAX_QUOTE = 1500


async def nothing_to_change(run: ActiveRun) -> Result:
    return Result(outcome=Outcome.SUCCEEDED, summary=_short_summary(run))


async def approval_needed(run: ActiveRun) -> Waiting | None:
    git, since = (await run.workspace()).git, run.task.pushed or run.base
    paths = [path for path in await git.changed(since, run.head) if is_ci(path)]
    if not paths:
        return None
    diff = await git(
        "--literal-pathspecs", "diff", "--text", "--full-index", "-U1", since, run.head, "--", *paths
    )
    # An approval holds for exactly these edits.
    subject = hashlib.sha256(diff.encode()).hexdigest()
    with run.db.read() as session:
        if is_approved(session, run.task.id, "ci_edit", subject):
            return None
    facts = {"paths": paths[:10], "diff": diff[-4000:], "task": run.task.name}
    return Waiting(why=Problem(code="ci_edit", facts=facts), subject=subject)


async def publish(run: ActiveRun, checked: Completion) -> Result:
    task, commit = run.task, checked.verification.commit
    assert task.branch and task.base_branch
    run.note("publishing", branch=task.branch)
    git, updated = (await run.workspace()).git, task.pr_title is not None
    if commit == task.pushed and run.row.cause == "follow-up":
        run.remark("no_new_commit")
    await _push(run, git, commit)

    title = task.pr_title or subject_line(run, coder_answer(run))
    body = redact(await _body(run, checked))
    draft = bool(checked.gaps)
    pull = await run.forge.publish(
        branch=task.branch, base=task.base_branch, title=title, body=body, draft=draft
    )
    with run.write():
        run.task.pr_title, run.task.pr_body = title, body
        if pull:
            run.task.pr_number, run.task.pr_url = pull.number, pull.url
    if pull and not draft:
        await _request_reviewers(run, pull.number)

    size = await _size(git, run.base, commit)
    return Result(
        outcome=Outcome.UNVERIFIABLE if draft else Outcome.SUCCEEDED,
        summary=_short_summary(run),
        delivery=Delivery(
            branch=task.branch, commit=commit, size=size, pr_url=run.task.pr_url, updated=updated
        ),
        verification=checked.verification,
        gaps=checked.gaps,
        repairs=checked.repairs,
    )


async def _push(run: ActiveRun, git: Git, commit: str) -> None:
    ref = f"refs/heads/{run.task.branch}"
    # The lease makes the push fail if anyone else made or moved the branch.
    lease = f"--force-with-lease={ref}:{run.task.pushed or ''}"
    try:
        await git.online(await run.forge.git_config())(
            "push", "--no-follow-tags", lease, run.forge.url, f"{commit}:{ref}"
        )
    except GitError as error:
        raise Stop("push_failed", detail=str(error)) from None
    with run.write():
        run.task.pushed = commit


async def _body(run: ActiveRun, checked: Completion) -> str:
    public = (await run.forge.access()).public
    with run.db.read() as session:
        requests = [each.request for each in runs_of(session, run.task.id) if each.id <= run.id]
        usd = budget.task_cost(session, run.task.id)
    asks = [(inert(each.asker.name), fenced(_clip(each.text, MAX_QUOTE))) for each in requests if each.text]
    return prompts.render(
        "pull_request.md",
        task=run.task,
        summary=inert(coder_answer(run).summary),
        requester=inert(requests[0].asker.name),
        asks=[] if public else asks,
        verification=checked.verification,
        gaps=checked.gaps,
        usd=usd,
    )


async def _request_reviewers(run: ActiveRun, number: int) -> None:
    logins = [reviewer.forge for reviewer in run.repo.reviewers if reviewer.forge]
    try:
        refused = await run.forge.request_reviewers(number, logins) if logins else []
    except ForgeError:
        refused = logins
    if refused:
        run.remark("reviewers_refused", logins=refused)


async def _size(git: Git, base: str, head: str) -> Size:
    rows = [line.split("\t") for line in (await git("diff", "--numstat", base, head)).split("\n") if line]
    added, removed = (sum(int(row[column]) for row in rows if row[column] != "-") for column in (0, 1))
    return Size(files=len(rows), added=added, removed=removed)


def _short_summary(run: ActiveRun) -> str:
    return inert(_clip(" ".join(coder_answer(run).summary.split()), MAX_CHAT_SUMMARY))


def _clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
