"""`erase T42`, for operators."""

import re

import prompts
from bot.app.erasing import erase_task
from bot.domain.problems import Stop
from bot.store.tables import Task
from handlers.chat.turn import Turn

COMMAND = re.compile(r"/?(?:erase|(抹除)) ?T([0-9]{1,9})[.。]?", re.IGNORECASE)


def answer_erase(turn: Turn) -> bool:
    """Whether the message was that command and nothing more. It can't be undone."""
    if not (said := COMMAND.fullmatch(turn.request.text.strip())):
        return False
    language, task = "zh" if said[1] else "en", turn.session.get(Task, int(said[2]))
    try:
        # The webhook's sender can name any user.
        if turn.asker.via == "webhook" or not turn.worker.rights.is_operator(turn.asker):
            raise Stop("privacy.operators_only")
        if not task:
            raise Stop("no_such_task", task=f"T{said[2]}")
        erase_task(turn.session, task)
        turn.say(prompts.say("privacy.erased", language, task=task))
    except Stop as stop:
        turn.say(stop.problem.text(language))
    return True
