"""`cost`: what has been spent."""

from bot.app.command import AboutTask, command
from bot.app.context import CommandContext
from bot.runtime.operation import EVERYONE, Words
from bot.store import budget
from bot.store.spending import spending

DAYS = 7


@command("read", Words("cost", "费用", help_order=8), callers=EVERYONE)
def cost(context: CommandContext, given: AboutTask) -> str:
    """Show today's spend against the budgets, and a task's by role."""
    # What others spent is for operators, and not for a group.
    whole = context.is_operator and not context.asker.in_shared_place and given.task is None
    task, spent = context.task_at_hand(given.task), budget.spent_today(context.session)
    return context.text(
        "replies.cost",
        task=task,
        by_role=budget.cost_by_role(context.session, task.id) if task else {},
        own=spent[context.uid],
        overall=sum(spent.values()),
        budget=context.config.budget,
        report=spending(context.session, DAYS) if whole else None,
    )
