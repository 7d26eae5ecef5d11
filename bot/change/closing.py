"""After the pull request is open: checking a teammate's push, the redesign ticket, the merge and QA."""

import contextlib

import prompts
from bot.agents.answers import Redesign
from bot.agents.roles import REDESIGNER
from bot.change.auto_merge import is_green
from bot.change.branch import follow_remote, is_ancestor, replaces_branch
from bot.change.completion import outgrown, verification_gaps, verify_candidate
from bot.change.context import briefing
from bot.change.publishing import unapproved_ci_edits
from bot.change.pull_text import clip
from bot.change.pulls import is_same
from bot.change.reading import judge_e2e, run_e2e
from bot.change.shared_rules import share_lessons
from bot.config.logs import redact
from bot.domain.kinds import ResultShape, TaskKind
from bot.domain.outcome import Outcome, Result
from bot.domain.problems import Problem, Stop
from bot.forges import Ci, ForgeError, PullRequest, fenced, sanitize
from bot.runtime.active import ActiveRun
from bot.runtime.agent import coder_pushes
from bot.runtime.calls import consult
from bot.store.report import repo_of
from bot.store.tables import Progress, Pull
from bot.store.tasks import instructions_of

MAX_QUOTE = 600


async def recheck(run: ActiveRun) -> Result:
    """Verify a commit that someone else has pushed. It is theirs, so it is never repaired."""
    await follow_remote(run)
    if run.head != run.task.pushed:
        raise Stop("unpushed_work")
    verification = await verify_candidate(run)
    gaps = verification_gaps(verification, run.task.plan)
    # A push doesn't settle the reviewer's objections to a draft, or stand in for a plan.
    if not gaps and (not _pull(run).verified or await outgrown(run)):
        gaps = [Problem(code="still_open")]
    # The push may be a remote coder's own.
    if not gaps and (waiting := await unapproved_ci_edits(run)):
        gaps = [Problem(code="forge.ci_edit_unapproved", facts={"paths": waiting.why.facts["paths"]})]
    with run.write() as session:
        pull = session.get_one(Pull, run.row.pull_id)
        pull.checked, pull.verified = verification.commit, None if gaps else verification.commit
    outcome = Outcome.UNVERIFIABLE if gaps else Outcome.SUCCEEDED
    return Result(outcome=outcome, shape=ResultShape.RECHECKED, verification=verification, gaps=gaps)


async def write_ticket(run: ActiveRun) -> Result:
    pull, asks = _pull(run), run.instructions()
    rounds = [each for each in asks if each.source in ("review", "ci")]
    run.note("planning")
    # With no model or no budget, the rounds themselves still make a ticket.
    redesign = Redesign()
    with contextlib.suppress(Stop):
        prompt = prompts.render("roles/redesigner.md", **await briefing(run), asks=asks, plan=run.task.plan)
        redesign = await consult(run, REDESIGNER, "redesign", prompt, run.head)
    pattern, options = (
        sanitize(redesign.summary),
        [sanitize(" ".join(each.split())) for each in redesign.options],
    )
    quotes = [(each.source, fenced(clip(each.request.text, MAX_QUOTE))) for each in rounds]
    body = redact(
        prompts.render("pull_request/ticket.md", pull=pull, pattern=pattern, options=options, rounds=quotes)
    )
    title = f"Redesign needed: {run.task.pr_title}"
    url = await run.forge.open_ticket(title, body, key=f"{run.task.name}-pull-{pull.number}")
    with run.write() as session:
        for each in instructions_of(session, run.row):
            if each.progress == Progress.PENDING and each.source in ("review", "ci"):
                each.progress = Progress.WITHDRAWN
    problem = Problem(code="rework_capped", facts={"rounds": pull.rounds, "url": url})
    return Result(
        outcome=Outcome.BLOCKED,
        shape=ResultShape.TICKET,
        problem=problem,
        summary=clip(pattern, MAX_QUOTE),
        report="" if url else body,
    )


async def merge(run: ActiveRun) -> Result | None:
    """Merge the verified commit if CI and the forge's rules allow. Gives a result if it is only queued."""
    pull = _pull(run)
    now = await run.forge.pull_request(pull.number)
    if now and not is_same(pull, now):
        raise Stop("forge.not_in_repo", url=pull.url)
    if not now or now.state == "closed":
        raise Stop("pull_closed")
    commit = now.merge_commit
    if now.state == "open":
        asker = run.row.request.asker
        if asker.via != "terminal" and not run.worker.rights.may_approve(asker, run.repo):
            raise Stop("forge.no_longer_an_approver", name=asker.name)
        # The request names the commit that was verified when the approver spoke.
        if now.head != run.row.request.text or now.head != pull.verified:
            raise Stop("not_verified", commit=now.head)
        await _check_base(run, now)
        check_ci(ci := await run.forge.ci(now.head), now)
        if pull.merge_run == run.id:
            _check_still_wanted(run, ci, now)
        try:
            commit = await run.forge.merge(pull.number, now.head)
        except ForgeError as error:
            if ci.unfinished:
                run.remark("forge.ci_stopped", names=ci.unfinished)
            raise Stop("merge_refused", detail=str(error)) from None
        if ci.unfinished:
            run.remark("forge.ci_not_required", names=ci.unfinished)
        if commit is None:
            with run.write() as session:
                session.get_one(Pull, pull.id).queued_by = run.id
            return Result(outcome=Outcome.SUCCEEDED, shape=ResultShape.MERGE_QUEUED)
    with run.write() as session:
        pull = session.get_one(Pull, pull.id)
        pull.state, pull.merge_commit = "merged", commit
    return None


def check_ci(ci: Ci, pull: PullRequest) -> None:
    """Stop unless CI allows a merge. Whether a cancelled or manual job is needed is for the forge to say."""
    if ci.state == "red":
        raise Stop("ci_not_green", state=ci.state, failed=[each.name for each in ci.failures])
    if ci.state == "pending":
        raise Stop("forge.ci_pending", names=ci.unfinished)
    # With no check in sight, the forge's word may only mean that none has reported yet.
    if ci.state == "unknown" and not (ci.passed and pull.checks_pass):
        raise Stop("forge.ci_unknown", grants=ci.unreadable)


def _check_still_wanted(run: ActiveRun, ci: Ci, now: PullRequest) -> None:
    """Stop if a "merge when green" was withdrawn, or its CI began again, while the run was queued."""
    if not _pull(run).merge_request:
        raise Stop("pulls.was_withdrawn")
    if not is_green(ci, now):
        raise Stop("pulls.no_longer_green")


async def _check_base(run: ActiveRun, pull: PullRequest) -> None:
    """Stop if a merge would bring back commits that were taken off the base branch."""
    git, tip = run.mirror.git, (await run.mirror.branches()).get(pull.base)
    if tip and pull.base == run.task.base_branch:
        is_built_on_it = await is_ancestor(git, run.base, pull.head)
        if replaces_branch(run.task) or (is_built_on_it and not await is_ancestor(git, run.base, tip)):
            raise Stop("forge.base_replaced", base=pull.base, ours=not coder_pushes(run.config))


async def close_out(run: ActiveRun) -> Result:
    await share_lessons(run)
    commit = _pull(run).merge_commit
    result = Result(outcome=Outcome.SUCCEEDED, shape=ResultShape.CLOSED_OUT)
    if not (commit and run.repo.e2e and run.task.kind == TaskKind.CHANGE):
        return result
    await run.mirror.fetch(await run.forge.git_config())
    with run.write():
        run.row.base = commit
    result.e2e = await run_e2e(run)
    try:
        found = await judge_e2e(run, result.e2e)
        result.summary, result.report = sanitize(clip(found.summary, MAX_QUOTE)), found.report
    except Stop as stop:
        run.remark(stop.problem.code, **stop.problem.facts)
    if not all(each.passed for each in result.e2e):
        result.outcome = Outcome.UNVERIFIABLE
    return result


async def close_out_without_qa(run: ActiveRun, problem: Problem) -> Result:
    """Report a merge whose QA could not finish, since people must hear of it either way."""
    if problem.code == "cancelled":
        run.remark("model.cancelled_after_merge", **problem.facts)
    else:
        run.remark(problem.code, **problem.facts)
    has_qa = (repo := repo_of(run.task, run.config)) and repo.e2e and run.task.kind == TaskKind.CHANGE
    return Result(
        outcome=Result.stopped(problem).outcome if has_qa else Outcome.SUCCEEDED, shape=ResultShape.CLOSED_OUT
    )


def _pull(run: ActiveRun) -> Pull:
    with run.db.read() as session:
        return session.get_one(Pull, run.row.pull_id)
