"""`erase T42`, for operators."""

from bot.app.command import Input, TaskNumber, command
from bot.app.context import CommandContext, Forbidden, NotFound
from bot.app.erasing import erase_task
from bot.runtime.operation import Words
from bot.store.tables import Task


class Erase(Input):
    task: TaskNumber


@command("operator", Words("erase", "抹除", help_order=None), not_operator="privacy.operators_only")
def erase(context: CommandContext, given: Erase) -> str:
    """Erase a task's text for good. Its outcome and spend stay."""
    # The webhook's sender can name any user.
    if context.asker.via == "webhook":
        raise Forbidden("privacy.operators_only")
    if not (task := context.session.get(Task, given.task)):
        raise NotFound("no_such_task", task=f"T{given.task}")
    erase_task(context.session, task)
    return context.text("privacy.erased", task=task)
