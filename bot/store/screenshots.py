"""The screenshots of a demonstration."""

from sqlalchemy.orm import Session

from bot.domain.verdict import Verification
from bot.store.tables import TaskPicture


def screenshots_of(session: Session, verification: Verification | None) -> dict[str, TaskPicture]:
    """Give a verification's screenshots as "before" and "after", if it has any."""
    shown = verification.shown if verification else None
    ids = {"before": shown.before, "after": shown.after} if shown else {}
    return {name: found for name, id_ in ids.items() if id_ and (found := session.get(TaskPicture, id_))}
