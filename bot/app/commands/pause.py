"""`pause` and `resume`. While the bot is paused, requests are queued and no run starts."""

from bot.app.command import Input, command
from bot.app.context import CommandContext
from bot.runtime.admission import is_paused, set_paused
from bot.runtime.operation import Words

ALL = r"(?: (?:the bot|all|everything|the queue|octo-code))?\W*"
ALL_ZH = r"(?:机器人|全部|所有任务|队列)\W*"


def _means_the_bot(context: CommandContext, said: str) -> bool:
    """Tell whether the words are about the bot. In a task's thread, the bare 暂停 is about that task."""
    return said != "暂停" or (not context.task_at_hand(None) and context.is_operator)


def _is_paused(context: CommandContext, said: str) -> bool:
    """Tell whether there is a pause to end. Otherwise `resume` means `retry`."""
    return is_paused(context.session)


PAUSE = Words("pause", "暂停机器人", f"pause{ALL}|暂停(?:{ALL_ZH})?", _means_the_bot, help_order=None)
RESUME = Words(
    "resume", "恢复", rf"(?:resume|unpause){ALL}|恢复(?:{ALL_ZH}|\W*)", _is_paused, help_order=None
)


@command("operator", PAUSE, not_operator="replies.operators_only")
def pause(context: CommandContext, given: Input) -> str:
    """Start no more runs. Those under way finish, and requests are queued."""
    set_paused(context.session, True)
    return context.text("replies.paused")


@command("operator", RESUME, not_operator="replies.operators_only")
def resume(context: CommandContext, given: Input) -> str:
    """Start runs again."""
    set_paused(context.session, False)
    return context.text("replies.resumed")
