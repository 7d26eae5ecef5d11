"""`retry`: go on from the work that was kept."""

from pydantic import Field

from bot.app.command import AboutTask, command
from bot.app.commands.steer import steer_task
from bot.app.context import CommandContext, Forbidden
from bot.domain.kinds import NO_REPO, Cause, ResultShape
from bot.domain.outcome import Outcome
from bot.domain.problems import Stop
from bot.runtime.operation import Words
from bot.store import budget
from bot.store.tables import Pull, Run
from bot.store.tasks import open_runs, runs_of
from bot.store.waits import open_wait


class Retry(AboutTask):
    hint: str = Field("", description="What to do differently.")
    amount: float | None = Field(None, description="The new run's cap, in dollars.")


@command("run", Words("retry", "重试", help_order=3))
def retry(context: CommandContext, given: Retry) -> str | None:
    """Go on from the kept work of a task that has ended or is on hold."""
    session = context.session
    if not (task := context.task_at_hand(given.task) or context.own_latest()):
        raise Stop("replies.nothing_to_retry")
    # It would go on with its starter's rights.
    if task.repo == NO_REPO and not (context.is_operator or context.uid == task.requester):
        raise Forbidden("replies.not_the_starter", task=task)
    if runs := open_runs(session, task.id):
        return _release(context, runs[-1], given.hint)
    last = runs_of(session, task.id)[-1]
    if last.result and last.result.outcome is Outcome.SUCCEEDED and not given.hint:
        raise Stop("replies.already_done", task=task)
    if last.cause in (Cause.TICKET, Cause.MERGE, Cause.CLOSE_OUT) and not given.hint:
        pull = session.get_one(Pull, last.pull_id)
        unwritten = last.cause == Cause.TICKET and last.result and last.result.shape != ResultShape.TICKET
        if not (unwritten or pull.state == "merged"):
            raise Stop("replies.say_what", task=task)
        context.queue(task, Cause.TICKET if unwritten else Cause.CLOSE_OUT, "").pull_id = pull.id
        return None
    if given.amount is not None:
        left = budget.left_today(session, context.config.budget, context.uid)
        if not 0 < given.amount <= left:
            raise Stop("replies.cap_too_high", left=left)
    if task.own_repo and context.own_repo and task.own_repo.url == context.own_repo[1].url:
        task.own_repo = context.own_repo[1]
    context.queue(task, Cause.RETRY, given.hint, given.amount)
    return None


def _release(context: CommandContext, run: Run, hint: str) -> str | None:
    """Let a run that is on hold go on."""
    if not run.held_by:
        raise Stop("replies.still_open", task=run.task)
    context.require_owner(run.task)
    if hint:
        return steer_task(context, run.task, hint)
    run.held_by = None
    if wait := open_wait(context.session, run.id):
        context.resume(run, wait, "superseded")
    return context.text("talk.goes_on", task=run.task)
