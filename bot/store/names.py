"""People's names, for the records that hold only a uid."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.domain.chat import bare_uid
from bot.domain.request import Asker
from bot.store.roster import Roster
from bot.store.tables import KeyValue, Run

PREFIX = "name:"


def remember_name(session: Session, asker: Asker) -> None:
    uid = bare_uid(asker.uid)
    if asker.name not in ("", uid):
        session.merge(KeyValue(name=PREFIX + uid, facts={"name": asker.name}))


def name_of(session: Session, roster: Roster, uid: str) -> str:
    """The name that this person last acted under, has in a group, or had on a run. Failing all, the uid."""
    uid = bare_uid(uid)
    if (mark := session.get(KeyValue, PREFIX + uid)) and mark.facts:
        return str(mark.facts["name"])
    if (name := roster.name_of(uid)) != uid:
        return name
    request = session.scalar(select(Run.request).where(Run.requester == uid).order_by(Run.id.desc()).limit(1))
    return request.asker.name if request else uid
