"""`hold`: make a task stop and wait, with its work kept."""

from bot.app.command import AboutTask, command
from bot.app.commands.steer import CODING
from bot.app.context import CommandContext, has_run
from bot.change.auto_merge import withdraw_merge
from bot.domain.problems import Stop
from bot.runtime.operation import PEOPLE_AND_DISPATCHER, Words
from bot.store.tables import State
from bot.store.tasks import OPEN, open_runs


@command("run", Words("hold", "暂缓", help_order=2), callers=PEOPLE_AND_DISPATCHER)
def hold(context: CommandContext, given: AboutTask) -> str:
    """Make a task stop and wait, and keep its work: for "wait" or "not yet", with nothing else to do."""
    if not (task := context.pick_task(given.task, has_run(*OPEN))):
        raise Stop("talk.which_task")
    context.require_owner(task)
    withdraw_merge(context.session, task)
    runs = [run for run in open_runs(context.session, task.id) if run.cause in CODING]
    if not runs:
        return context.text("talk.nothing_to_hold", task=task)
    if any(run.sealed and run.state == State.RUNNING for run in runs):
        raise Stop("talk.too_late_to_hold", task=task)
    working = [run for run in runs if run.state != State.WAITING]
    for run in working:
        run.held_by = context.asker.name
    return context.text("talk.holding" if working else "talk.waits_already", task=task)
