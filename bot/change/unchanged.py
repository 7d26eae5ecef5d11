"""Runs that end with no change: whether what was asked is already so, or nothing was done."""

import hashlib
import re

from sqlalchemy import select

import prompts
from bot.agents.roles import REVIEWER, no_answer
from bot.change.coding import coder_answer
from bot.change.commits import SPEC_RECORDS
from bot.change.context import briefing
from bot.change.evidence import MAX_OUTPUT, ledger_now, try_command
from bot.change.review import objections
from bot.config.logs import redact
from bot.domain.kinds import ResultShape
from bot.domain.outcome import Outcome
from bot.domain.problems import Problem, Stop
from bot.domain.verdict import GateResult
from bot.runtime.active import ActiveRun
from bot.runtime.calls import consult, replies_of
from bot.store.tables import Progress, Run
from bot.store.tasks import instructions_of

REMOVE_FILES = "git ls-files -z | xargs -0 rm -f --"
POSITIONS = re.compile(r"^(?:@@|index ).*", re.MULTILINE)


async def show_already_so(run: ActiveRun, said: str) -> list[GateResult]:
    """Run what shows that no change is needed, and stop if nothing does. `said` is the coder's summary."""
    replies, given = replies_of(run, "coder"), ledger_now(run).given
    if denied := [subject for reply in replies for _, subject in reply.denied]:
        raise Stop("model.all_denied", subjects=list(dict.fromkeys(denied))[:5])
    checks = [each.verify for each in (given.checks if given else run.plan.subtasks)]
    if not checks and replies and replies[-1].answer is None:
        raise no_answer("coder", replies[-1].text)
    if not (commands := list(dict.fromkeys(filter(None, checks or [coder_answer(run).shown_by.strip()])))):
        raise Stop("model.not_shown", said=said, command="")
    ran = [await _run(run, command) for command in commands]
    for each in ran:
        # One that also passes with the repo's files gone, such as `true`, says nothing about them.
        if not each.passed or (not given and (await _run(run, f"{REMOVE_FILES}\n{each.command}")).passed):
            raise Stop("model.not_shown", said=said, command=redact(each.command)[:200])
    if not given and (gaps := await _review(run, ran)):
        raise Stop("nothing_proven", **prompts.in_each_language(gaps[0].text))
    return ran


async def _run(run: ActiveRun, command: str) -> GateResult:
    done = await try_command(run, command, run.base)
    output, seconds = redact(done.output)[-MAX_OUTPUT:].replace("\0", ""), round(done.seconds, 2)
    return GateResult(command=command, commit=run.base, status=done.status, output=output, seconds=seconds)


async def _review(run: ActiveRun, ran: list[GateResult]) -> list[Problem]:
    asks = run.instructions()
    run.note("reviewing")
    prompt = prompts.render("roles/already_so.md", **await briefing(run), asks=asks, plan=run.plan, ran=ran)
    commands = hashlib.sha256("\n".join(each.command for each in ran).encode()).hexdigest()[:16]
    review = await consult(run, REVIEWER, f"already-so-{commands}-{asks[-1].id}", prompt, run.base)
    return objections(review, run.plan, [])


async def changed_nothing(run: ActiveRun) -> bool:
    """Whether a pushed change is as it was when it last passed. A merge of the base doesn't count."""
    sources = {each.source for each in run.instructions() if each.run_id == run.id}
    if not (run.task.pushed and run.task.head and (passed := _last_passed(run))) or "conflict" in sources:
        return False
    # A plain retry that brings the branch up to date has done all that was asked.
    if not sources and run.head != run.task.pushed:
        return False
    git = (await run.workspace()).git
    if not await git.succeeds("merge-base", "--is-ancestor", passed, run.head):
        return False
    paths = (".", *(f":!{each}" for each in SPEC_RECORDS))
    before, now = [
        POSITIONS.sub("", await git("diff", "--binary", "-U0", f"{run.base}...{commit}", "--", *paths))
        for commit in (passed, run.head)
    ]
    return before == now


def _last_passed(run: ActiveRun) -> str | None:
    """The commit that an earlier run last pushed or rechecked, if it passed."""
    earlier = select(Run.result).where(Run.task_id == run.task.id, Run.id < run.id).order_by(Run.id.desc())
    with run.db.read() as session:
        for result in session.scalars(earlier):
            if result and result.verification and (result.delivery or result.shape == ResultShape.RECHECKED):
                return None if result.outcome is Outcome.UNVERIFIABLE else result.verification.commit
    return None


def take_back_follow_up(run: ActiveRun) -> None:
    """Withdraw a follow-up that was not carried out.

    What was not done must not stand in the pull request's plan, or be asked of later runs.
    """
    with run.write() as session:
        run.task.plan = run.task.published_plan or run.task.plan
        for each in instructions_of(session, run.row):
            if each.run_id == run.id and each.source == "request" and each.progress == Progress.DONE:
                each.progress = Progress.WITHDRAWN
