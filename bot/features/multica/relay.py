"""Telling a task's thread what happens on its issue: each thing once, and not without end."""

import textwrap
from collections.abc import Sequence

from sqlalchemy.orm import Session

import prompts
from bot.features.multica.api.shapes import Comment, Issue
from bot.features.multica.api.text import without_json
from bot.features.multica.tables import Dispatch
from bot.forges import sanitize
from bot.store import outbox
from bot.store.tables import Run

MAX_QUOTE = 600
MAX_MESSAGES = 10  # for each call


def quoted(text: str) -> str:
    text = " ".join(text[: MAX_QUOTE * 10].split())
    return sanitize(textwrap.wrap(text, MAX_QUOTE)[0] + " …" if len(text) > MAX_QUOTE else text)


def relay(
    session: Session, run: Run, row: Dispatch, agent: str, issue: Issue, comments: Sequence[Comment]
) -> None:
    def tell(key: str, shape: str, text: str) -> None:
        if row.told > MAX_MESSAGES:
            return
        shape = shape if row.told < MAX_MESSAGES else "more"
        facts = {"task": run.task, "agent": agent, "url": row.url, "text": quoted(text)}
        message = prompts.say(f"multica.{shape}", run.request.language, **facts)
        row.told += 1
        outbox.post(session, key, outbox.place_of(run), message, task=run.task)

    for comment in comments:
        if comment.author_type == "agent" and comment.id not in row.seen:
            row.seen = [*row.seen, comment.id]
            if words := without_json(comment.content):
                tell(f"multica:{comment.id}", "said", words)
    if issue.status != row.status:
        row.status = issue.status
        tell(f"multica:{row.key}:{row.told}", "moved", issue.status)
