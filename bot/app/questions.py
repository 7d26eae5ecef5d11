"""The bot's open question to a person, such as which repo a request is for. There is one at a time."""

import time

from bot.app.context import CommandContext
from bot.domain.problems import Stop
from bot.store.tables import Question
from bot.understanding import Understood

OFFERED = 5


def ask_which_repo(context: CommandContext, understood: Understood) -> str:
    """Keep the request, and give the question."""
    if not (here := context.repos_here):
        raise Stop("no_repos")
    options = tuple(filter(here.get, understood.suggestions)) or tuple(here)[:OFFERED]
    keep_question(context, understood.model_copy(update={"suggestions": options}))
    return context.text("replies.which_repo", unknown=understood.unknown_name, options=options)


def keep_question(context: CommandContext, understood: Understood) -> None:
    if not context.terminal:
        asked = {"request": context.request, "understood": understood.model_dump(mode="json")}
        context.session.merge(
            Question(place=context.asker.place, uid=context.uid, asked_at=time.time(), **asked)
        )


def open_question(context: CommandContext) -> Question | None:
    question = context.session.get(Question, (context.asker.place, context.uid))
    is_fresh = question and time.time() - question.asked_at <= context.config.limits.wait_hours * 3600
    return question if is_fresh else None


def take_question(context: CommandContext) -> Question | None:
    """Close the open question, and give it."""
    if question := open_question(context):
        context.session.delete(question)
        context.session.flush()
    return question
