"""`status`: where the tasks here stand."""

from bot.app.command import AboutTask, command
from bot.app.context import CommandContext, has_run
from bot.runtime.operation import EVERYONE, Words
from bot.store.status import status_row
from bot.store.tasks import OPEN

SHOWN = 5


@command("read", Words("status", "进度", help_order=1), callers=EVERYONE)
def status(context: CommandContext, given: AboutTask) -> str:
    """Show the stage of a task, or of those that are under way here."""
    if task := context.task_at_hand(given.task):
        tasks = [task]
    else:
        tasks = list(context.tasks(context.here(), has_run(*OPEN), limit=1000) or context.latest(limit=3))
    rows = [status_row(context.session, task, context.request.language) for task in tasks[:SHOWN]]
    return context.text("replies.status", rows=rows, more=len(tasks[SHOWN:]))
