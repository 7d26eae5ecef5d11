"""Asking which repo a request is for, and remembering it until the answer comes."""

import time

from bot.problems import Stop
from bot.runs.tables import Question
from bot.understanding import Understood, answer
from handlers.chat.allowlist import known_repos
from handlers.chat.turn import Turn


def ask_which_repo(turn: Turn, understood: Understood) -> None:
    if not turn.repos:
        raise Stop("no_repos")
    options = understood.suggestions or tuple(turn.repos)[:5]
    remembered = understood.model_copy(update={"suggestions": options}).model_dump(mode="json")
    if not turn.terminal:
        place, now = turn.asker.place, time.time()
        turn.session.merge(
            Question(place=place, uid=turn.uid, request=turn.request, understood=remembered, asked_at=now)
        )
    turn.reply("which_repo", mention=True, unknown=understood.unknown_name, options=options)


def take_answer(turn: Turn) -> Understood | None:
    """If the message answers an open question, the turn goes on as the request that raised it."""
    question = turn.session.get(Question, (turn.asker.place, turn.uid))
    if not question or time.time() - question.asked_at > turn.config.limits.wait_hours * 3600:
        return None
    asked = Understood.model_validate(question.understood)
    repo = answer(turn.request.text, known_repos(turn.repos), asked.suggestions, bot_names=turn.bot_names)
    if repo not in turn.repos:
        return None
    turn.session.delete(question)
    turn.request = question.request
    return asked.model_copy(update={"kind": asked.wanted, "repo": repo})


def drop_question(turn: Turn) -> bool:
    if question := turn.session.get(Question, (turn.asker.place, turn.uid)):
        turn.session.delete(question)
    return question is not None
