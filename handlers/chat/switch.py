"""`pause` and `resume`, for operators. While the bot is paused, requests are queued and no run starts."""

import re

from bot.runtime.admission import is_paused, set_paused
from handlers.chat.turn import Reply, Turn

_ALL = r"(?: (?:the bot|all|everything|the queue|octo-code))?\W*"
PAUSE = re.compile(rf"/?pause{_ALL}|暂停(?:机器人|全部|所有任务|队列)\W*", re.IGNORECASE)
RESUME = re.compile(rf"/?(?:resume|unpause){_ALL}|恢复(?:机器人|全部|所有任务|队列)?\W*", re.IGNORECASE)


def flip_switch(turn: Turn, text: str) -> None:
    """Ends the turn if the text is one of the two. When nothing is paused, `resume` means `retry`."""
    # In a task's thread, the bare word is about that task.
    bare = (
        text.strip(" 。！!") == "暂停"
        and not turn.task_at_hand(None)
        and turn.worker.rights.is_operator(turn.asker)
    )
    pause = bare or PAUSE.fullmatch(text.strip()) is not None
    if not (pause or (RESUME.fullmatch(text.strip()) and is_paused(turn.session))):
        return
    if not turn.worker.rights.is_operator(turn.asker):
        raise Reply("operators_only")
    set_paused(turn.session, pause)
    raise Reply("paused" if pause else "resumed")
