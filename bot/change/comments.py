"""Which comments on a pull request ask for a change, and which are talk."""

import re
from collections.abc import Collection, Sequence

from pydantic import BaseModel, Field

import prompts
from bot.config.logs import masked
from bot.domain.problems import Stop
from bot.forges import Comment
from bot.forges.requests import is_for_others, thread_of
from bot.runtime.dispatcher_call import AWAY, ROLE, Tool, call_dispatcher, read_choices
from bot.runtime.ledger import charge_person
from bot.runtime.worker import Worker
from bot.store.tables import Task
from bot.store.tasks import runs_of

MAX_COMMENTS = 30
MAX_COMMENT = 3000


class Verdicts(BaseModel):
    requests: list[int] = Field(
        description="The numbers of the comments that ask for something. May be empty."
    )


TOOLS = {"sort_comments": Tool("Say which comments ask the bot for a change or an answer.", Verdicts)}


def may_ask_for_work(comment: Comment, own_names: Collection[str]) -> bool:
    """Rule out what needs no reading: strangers, approvals, commands for other bots, and bare emoji."""
    if not comment.trusted or comment.ours or comment.verdict == "approved":
        return False
    if comment.verdict != "changes" and is_for_others(comment, own_names):
        return False
    return re.search(r"[^\W\d]", comment.body) is not None


async def requests_among(
    worker: Worker, task: Task, new: Sequence[Comment], comments: Sequence[Comment]
) -> list[Comment] | None:
    """Have the dispatcher pick the requests among `new`. None: it is away, so ask again later.

    Where it can't say, a comment counts as a request: the coder may still answer it and change nothing.
    """
    if not new or len(new) > MAX_COMMENTS or any(each.verdict == "changes" for each in new):
        return list(new)
    earlier = dict.fromkeys(
        (each.author, each.body) for ask in new for each in thread_of(ask, comments) if each not in new
    )
    prompt = prompts.render(
        "roles/comments.md", task=task, new=new, earlier=list(earlier)[-MAX_COMMENTS:], length=MAX_COMMENT
    )
    try:
        worker.services.engine.login.require()
        entry = charge_person(worker.db, worker.config.budget, task.requester, ROLE)
        with worker.db.write() as session:
            entry.charge_to(session, runs_of(session, task.id)[-1].id)
        choices = read_choices(await call_dispatcher(worker.services, entry, masked(prompt), TOOLS), TOOLS)
    except Stop as stop:
        return None if stop.problem.code in AWAY else list(new)
    with worker.db.write() as session:
        entry.close_without_reply(session)
    numbers = [number for each in choices for number in each.values["requests"]]
    if not (choices and set(numbers) <= set(range(1, len(new) + 1))):
        return list(new)
    return [each for number, each in enumerate(new, 1) if number in numbers]
