"""Keeping tasks with their repo when its key in the config changes."""

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from bot.config import Config
from bot.domain.kinds import WaitKind
from bot.domain.slug import Slug
from bot.store.tables import Task, Wait


def follow_renames(session: Session, config: Config) -> None:
    """Move the records of each key that is now only an alias to the repo that has this alias."""
    keys = {word.casefold(): key for key, repo in config.repos.items() for word in (key, *repo.aliases)}
    configured = Task.own_repo.is_(None)
    for old in session.scalars(select(Task.repo).where(configured).distinct()).all():
        if (new := keys.get(old.casefold(), old)) == old:
            continue
        taken = {slug for slug in session.scalars(select(Task.slug).where(Task.repo == new)) if slug}
        for task in session.scalars(select(Task).where(configured, Task.repo == old)).all():
            task.repo, task.slug = new, task.slug and Slug(task.slug).unique(taken)
            taken.add(task.slug or "")
        session.execute(
            update(Wait).where(Wait.kind == WaitKind.ONBOARDING, Wait.subject == old).values(subject=new)
        )
