"""The operations on notices, which stand in for Octo's messages where there is no Octo."""

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, select, update

from bot.app.command import Input, command
from bot.app.commands.views import CONSOLE
from bot.app.context import CommandContext
from bot.app.erasing import ERASED
from bot.app.views.access import readable
from bot.runtime.notices import DISMISSED, UNREAD
from bot.store.tables import Outgoing, Task

SHOWN = 5


class Notice(BaseModel):
    id: int
    text: str
    task: int | None
    at: float


class Notices(BaseModel):
    notices: list[Notice]
    has_more: bool


class Seen(Input):
    notices: list[int] = Field(max_length=SHOWN)


@command("read", callers=CONSOLE)
def list_notices(context: CommandContext, given: Input) -> Notices:
    """List the latest notices that you have not dismissed."""
    return _latest(context)


@command("person", callers=CONSOLE)
def dismiss_notices(context: CommandContext, given: Seen) -> Notices:
    """Dismiss these notices, and list those that are left."""
    own = select(Outgoing.id).where(*_unread(context))
    seen = {*given.notices} & {*context.session.scalars(own)}
    context.session.execute(update(Outgoing).where(Outgoing.id.in_(seen)).values(message_id=DISMISSED))
    return _latest(context)


def _latest(context: CommandContext) -> Notices:
    latest = select(Outgoing).where(*_unread(context)).order_by(Outgoing.id.desc()).limit(SHOWN + 1)
    found = [
        Notice(id=each.id, text=each.text, task=each.task_id, at=each.created_at)
        for each in context.session.scalars(latest)
    ]
    return Notices(notices=found[:SHOWN], has_more=len(found) > SHOWN)


def _unread(context: CommandContext) -> list[ColumnElement[bool]]:
    """Match this person's notices. With no groups to post in, what is meant for one goes to the operators."""
    uids = [context.asker.uid, context.uid, *(context.worker.rights.operators if context.terminal else [])]
    addressed: ColumnElement[bool] = Outgoing.target.in_([f"dm:{uid}" for uid in uids])
    if context.is_operator:
        addressed |= Outgoing.target.startswith("thread:")
    may_read = select(Task.id).where(Task.id == Outgoing.task_id, readable(context)).exists()
    return [
        Outgoing.message_id == UNREAD,
        Outgoing.text != ERASED,
        addressed,
        Outgoing.task_id.is_(None) | may_read,
    ]
