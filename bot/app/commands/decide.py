"""`approve` and `reject`: answer a run that waits."""

from pydantic import Field

import prompts
from bot.app.command import AboutTask, command
from bot.app.commands.onboard import begin_onboarding
from bot.app.context import CommandContext, Forbidden, has_run
from bot.domain.chat import ForgePlace
from bot.domain.kinds import WaitKind
from bot.domain.outcome import Result
from bot.domain.problems import Problem, Stop
from bot.forges import sanitize
from bot.runtime.feature import feature_of
from bot.runtime.operation import Actor, Caller, Refusal, Words
from bot.store import outbox
from bot.store.report import end_run
from bot.store.tables import Run, State, Wait
from bot.store.tasks import instruct, open_runs
from bot.store.waits import APPROVED, is_of_feature, is_outdated, open_wait

MAX_REASON = 500
MAX_COMMENT = 10_000


class Decision(AboutTask):
    reason: str = Field("", description="Why. A plan that is rejected is redrafted with this.")


@command("run", Words("approve", "同意", help_order=4))
def approve(context: CommandContext, given: Decision) -> str | None:
    """Let a run that waits for approval go on."""
    run, wait = waiting_run(context, given.task)
    if wait.kind == WaitKind.ONBOARDING:
        begin_onboarding(context, run.task.repo)
        return None
    _check_decision(context, run, wait)
    if is_of_feature(wait):
        return _review(context, run, wait, "approve", given.reason)
    if wait.kind == WaitKind.PLAN_FIRST:
        run.task.set_options(plan_first=False)
    context.resume(run, wait, APPROVED)
    _tell_thread(context, run, wait, "approved")
    return context.text("replies.approved", task=run.task, by=context.asker.name)


@command("run", Words("reject", "驳回", help_order=5))
def reject(context: CommandContext, given: Decision) -> str:
    """Turn down what a run waits with. A plan is redrafted."""
    run, wait = waiting_run(context, given.task)
    _check_decision(context, run, wait)
    if is_of_feature(wait):
        return _review(context, run, wait, "reject", given.reason)
    if wait.kind not in (WaitKind.PLAN, WaitKind.PLAN_FIRST):
        problem = Problem(
            code="rejected", facts={"by": context.asker.name, "reason": given.reason[:MAX_REASON]}
        )
        end_run(context.session, context.config, run, Result.stopped(problem))
        return context.text("replies.rejected", task=run.task)
    if not given.reason:
        raise Stop("replies.reason_wanted", task=run.task)
    instruct(context.session, run, "rejection", context.request_with(given.reason))
    context.resume(run, wait, "rejected")
    _tell_thread(context, run, wait, "plan_rejected", given.reason)
    return context.text("replies.redrafting", task=run.task)


def waiting_run(context: CommandContext, number: int | None) -> tuple[Run, Wait]:
    task = context.pick_task(number, has_run(State.WAITING))
    for run in open_runs(context.session, task.id) if task else []:
        if wait := open_wait(context.session, run.id):
            return run, wait
    raise Stop("replies.nothing_waits")


def _check_decision(context: CommandContext, run: Run, wait: Wait) -> None:
    """Require an approver, or the requester for a wait of their own, who means this very revision."""
    if not context.may_decide(run, wait):
        raise Forbidden("replies.not_an_approver", task=run.task)
    sent_at = None if context.terminal else context.request.sent_at
    if is_outdated(context.session, wait, sent_at, context.quoted_id):
        raise Stop("replies.outdated", task=run.task)


def _tell_thread(context: CommandContext, run: Run, wait: Wait, reply: str, reason: str = "") -> None:
    """Say in the task's thread what was decided elsewhere. The console says so in its own words."""
    if context.caller is Caller.CONSOLE:
        return
    for place in dict.fromkeys([run.task.thread, outbox.place_of(run)]):
        if place == context.asker.place or outbox.is_terminal(place):
            continue
        facts = {"by": context.asker.name, "reason": reason, "length": MAX_REASON}
        # An issue or a pull request is as public as its repo, and hears nothing that was typed elsewhere.
        if ForgePlace.of(place):
            facts |= {"by": sanitize(context.asker.name), "reason": ""}
        told = prompts.say(f"replies.{reply}", run.request.language, task=run.task, **facts)
        outbox.post(context.session, f"decided:{wait.id}:{place}", place, told, task=run.task)


def _review(context: CommandContext, run: Run, wait: Wait, decision: str, comment: str) -> str:
    """Pass the decision to the feature whose wait it is."""
    actor = Actor(context.asker, person=context.asker.via != "webhook", language=context.request.language)
    try:
        reply = feature_of(run.task).decide(
            context.worker, context.session, actor, wait, decision, comment[:MAX_COMMENT]
        )
    except Refusal:
        raise Forbidden("replies.not_an_approver", task=run.task) from None
    if context.terminal and run.worker == context.worker.name:
        context.run = run
    return context.text(reply, task=run.task, by=context.asker.name)
