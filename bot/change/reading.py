"""Read-only work goes straight to its role: review a pull request, run the E2E commands, or audit."""

import re
from typing import Any, TypeVar

import prompts
from bot.agents.answers import Findings
from bot.agents.roles import AUDITOR, PULL_REVIEWER, QA, Role
from bot.change.context import briefing, gather_context, pictures_of
from bot.change.pull_review import post_review
from bot.change.review import MAX_DIFF
from bot.domain.kinds import ResultShape
from bot.domain.outcome import Outcome, Result
from bot.domain.problems import Stop
from bot.domain.verdict import GateResult
from bot.forges import PullRequest, linked, sanitize
from bot.octospec import applying, within_budget
from bot.runtime.active import ActiveRun
from bot.runtime.calls import consult
from bot.runtime.services import hosting
from bot.verify.classes import class_of
from bot.verify.verifier import verify

F = TypeVar("F", bound=Findings)

MAX_SUMMARY = 1500
MAX_REPORT = 200_000
KEPT_OUTPUT = 8000
RUN_E2E = re.compile(
    r"(?:\b(?:re-?)?run\b|execute|跑|运行|执行).{0,30}(?:e2e|end.to.end|端到端)", re.IGNORECASE
)


async def read(run: ActiveRun) -> Result:
    await gather_context(run)
    text = "\n".join(each.request.text for each in run.instructions())
    links, place = (
        linked(text, run.forge.url, hosting(run.repo, run.config)[0]),
        run.row.request.asker.on_forge,
    )
    if place and place.is_pull:
        links.append(("pull", place.number))
    if named := run.task.options.source_pull:
        links.insert(0, ("pull", named))
    for kind, number in links[:1]:
        if kind != "issue" and (pull := await run.forge.pull_request(number)):
            return await _review_pull(run, pull)
        if kind == "pull":
            raise Stop("no_such_pull", number=number)
    if RUN_E2E.search(text):
        if not run.repo.e2e:
            raise Stop("no_e2e")
        ran = await run_e2e(run)
        result = _answered(await judge_e2e(run, ran))
        green = all(each.passed for each in ran)
        return result.model_copy(
            update={"e2e": ran, "outcome": Outcome.SUCCEEDED if green else Outcome.UNVERIFIABLE}
        )
    run.note("reading")
    spec = await run.spec()
    return _answered(
        await _ask(run, AUDITOR, "auditor", run.base, rules=within_budget(spec.rules if spec else []))
    )


async def run_e2e(run: ActiveRun) -> list[GateResult]:
    """Run the repo's E2E commands, so that their exit statuses are not the engine's word."""
    run.note("testing", commit=run.base)
    ran = []
    async with (await run.workspace()).checkout(run.base) as worktree:
        for command in run.repo.e2e:
            done = await worktree.run(command, timeout=run.config.limits.gate_seconds)
            output, seconds = done.output[-KEPT_OUTPUT:], round(done.seconds, 2)
            ran.append(
                GateResult(
                    command=command, commit=run.base, status=done.status, output=output, seconds=seconds
                )
            )
    return ran


async def judge_e2e(run: ActiveRun, ran: list[GateResult]) -> Findings:
    return await _ask(run, QA, "qa", run.base, ran=ran, plan=run.task.published_plan)


async def _review_pull(run: ActiveRun, pull: PullRequest) -> Result:
    git = (await run.workspace()).git
    await git.online(await run.forge.git_config())("fetch", "-q", run.forge.url, f"+{pull.ref}:refs/reviewed")
    head, onto = (
        await git("rev-parse", "refs/reviewed"),
        (await run.mirror.branches()).get(pull.base, run.base),
    )
    base = await git("merge-base", head, onto)
    with run.write():
        run.row.base = base
    run.note("verifying", commit=head)
    paths, spec = await git.changed(base, head), await run.spec()
    policy = (await run.policy(paths)).model_copy(update={"change_class": class_of(pull.title, paths)})
    verification = await verify(await run.workspace(), head, policy)
    with run.write():
        run.row.verification = verification
    run.note("reviewing")
    facts = {
        "pull": pull,
        "verification": verification,
        "rules": within_budget(applying(spec.rules, paths, [])) if spec else [],
        "diff": (await git("diff", base, head))[:MAX_DIFF],
    }
    found = await _ask(run, PULL_REVIEWER, "pull_reviewer", head, **facts)
    checks = prompts.render("pull_request/checks.md", verification=verification)
    result, lines = _answered(found), [f"{each.path}:{each.line}: {each.text}" for each in found.comments]
    result.verification = verification
    result.report = "\n\n".join([result.report, *lines, checks]).strip()
    if await post_review(run, pull, head, found, checks):
        posted = prompts.say("pulls.review_posted", run.row.request.language, url=pull.url)
        result.summary = f"{result.summary}\n{posted}"
        if (place := run.row.request.asker.on_forge) and (place.number, place.is_pull) == (pull.number, True):
            result.report = ""
    return result


async def _ask(run: ActiveRun, role: Role[F], template: str, commit: str, **facts: Any) -> F:
    asks = run.instructions()
    prompt = prompts.render(f"roles/{template}.md", **await briefing(run), asks=asks, **facts)
    return await consult(run, role, template, prompt, commit, pictures_of(asks))


def _answered(found: Findings) -> Result:
    summary = sanitize(found.summary[:MAX_SUMMARY])
    # A summary that had to be cut is in the report whole.
    report = f"{found.summary}\n\n{found.report}" if found.report or found.summary[MAX_SUMMARY:] else ""
    return Result(
        outcome=Outcome.SUCCEEDED, shape=ResultShape.ANSWERED, summary=summary, report=report[:MAX_REPORT]
    )
