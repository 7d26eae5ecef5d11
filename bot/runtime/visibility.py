"""Who may see a task, steer it, or decide the waits of one that has no repo."""

from sqlalchemy import ColumnElement, Text, cast, select
from sqlalchemy.orm import Session

from bot.domain.access import Rights
from bot.domain.chat import ForgePlace, bare_uid
from bot.domain.kinds import NO_REPO
from bot.domain.request import Asker
from bot.runtime.feature import feature_of
from bot.store.report import repo_of
from bot.store.tables import Task


def may_see(session: Session, rights: Rights, asker: Asker, task: Task) -> bool:
    if asker.on_forge and not session.scalar(
        select(Task.id).where(Task.id == task.id, at_place(asker.on_forge))
    ):
        return False
    if task.repo != NO_REPO:
        repo = None if task.own_repo else repo_of(task, rights.config)
        if asker.via == "terminal" or repo is None:
            return asker.via == "terminal"
        in_on_it = not task.private or session.scalar(
            select(Task.id).where(Task.id == task.id, not_private(rights, asker))
        )
        return rights.may_use(asker, repo) and bool(in_on_it)
    return may_steer(rights, asker, task) or may_review(session, rights, asker, task)


def at_place(place: ForgePlace) -> ColumnElement[bool]:
    """Match the tasks that may be spoken of on an issue or a PR: those asked for there, and the PR's own.

    A task that spans several repos is not among them, because its messages name the others.
    """
    asked_there = Task.origin == place.target
    about_it = asked_there | (Task.pr_number == place.number) if place.is_pull else asked_there
    is_alone = ~Task.private & (cast(Task.linked, Text) == "[]")
    return about_it & (Task.repo == place.repo) & Task.own_repo.is_(None) & is_alone


def not_private(rights: Rights, asker: Asker) -> ColumnElement[bool]:
    """Match the tasks that are not hidden from this person.

    A private task is for its requester, its approvers and the group that it was asked in.
    """
    approved = [name for name, repo in rights.config.repos.items() if rights.may_approve(asker, repo)]
    shown = ~Task.private | (Task.requester == bare_uid(asker.uid)) | Task.repo.concat("").in_(approved)
    return shown | Task.origin.startswith(f"thread:{asker.group}") if asker.group else shown


def may_steer(rights: Rights, asker: Asker, task: Task) -> bool:
    return rights.is_operator(asker) or bare_uid(asker.uid) == task.requester


def may_review(session: Session, rights: Rights, asker: Asker, task: Task) -> bool:
    """Whether this person is an operator, or one whom the task's feature takes for an approver."""
    if rights.is_operator(asker):
        return asker.via != "webhook"
    return feature_of(task).may_review(session, rights, asker, task)
