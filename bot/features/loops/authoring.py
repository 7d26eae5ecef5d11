"""The operations that write loops."""

import time
from collections.abc import Callable
from typing import Self, TypeVar

from pydantic import Field, model_validator
from sqlalchemy import delete
from sqlalchemy.orm import Session

from bot.features.loops.conflicts import conflicts
from bot.features.loops.examples import examples
from bot.features.loops.graph import Definition, Shape, Slug
from bot.features.loops.reading import Number, Revision, definition_at, summary, validation_report
from bot.features.loops.reviews import require_reviews_kept
from bot.features.loops.tables import Loop, SavedDraft, Version
from bot.features.loops.versions import (
    add_version,
    find_loop,
    require_in_use,
    require_no_faults,
    require_small,
    require_valid,
    same,
    save_draft,
)
from bot.runtime.operation import Actor, Operation, Receipt, Refusal
from bot.runtime.worker import Worker


class Create(Shape):
    slug: Slug
    definition: Definition | None = None
    example: Slug | None = None
    """Start from this example of the library."""
    copy_of: Slug | None = None
    """Start from this loop's draft."""
    draft: bool = False
    """Save it only. Otherwise a loop with no fault and no conflict is also published and enabled."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if [self.definition, self.example, self.copy_of].count(None) != 2:
            raise ValueError("give one of definition, example and copyOf")
        return self


class Write(Shape):
    slug: Slug
    expected_revision: int
    """The revision that you last read."""


class Edit(Write):
    definition: Definition
    """The whole new draft."""
    publish: bool = False
    """Also publish and enable it. Nothing is saved if it is not valid."""


class Publish(Write):
    note: str = Field("", max_length=1000, pattern=r"^[^\x00]*$")
    enable: bool = True
    """False leaves a loop that is not enabled as it is."""


class Restore(Write):
    version: Number | Revision


W = TypeVar("W", bound=Write)


def _create(worker: Worker, session: Session, actor: Actor, given: Create) -> Receipt:
    if taken := session.get(Loop, given.slug):
        message = f"There is a loop {given.slug} already. Choose another slug, or `edit` it."
        raise Refusal("conflict", message, {"reason": "taken", "revision": taken.revision})
    if given.copy_of:
        definition = find_loop(session, given.copy_of).draft
    elif not (found := given.definition or examples(actor.language).get(given.example or "")):
        raise Refusal("not_found", f"There is no such example. Choose from {', '.join(examples())}.")
    else:
        definition = require_small(found)
    session.add(loop := Loop(slug=given.slug, owner=actor.asker, draft=definition, revision=1))
    if given.copy_of:
        loop.copied_from = find_loop(session, given.copy_of).copied_from or given.copy_of
    session.flush()
    save_draft(session, loop, definition, actor.asker)
    require_reviews_kept(session, worker.rights, actor, loop)
    verdict = validation_report(definition, worker, actor)
    if not (verdict["faults"] or verdict["conflicts"] or given.draft):
        _publish(worker, session, actor, loop, Publish(slug=loop.slug, expected_revision=1))
    return summary(worker, session, actor, loop) | verdict


def _write(
    name: str, about: str, shape: type[W], change: Callable[[Worker, Session, Actor, Loop, W], None]
) -> Operation:
    def perform(worker: Worker, session: Session, actor: Actor, given: W) -> Receipt:
        loop = find_loop(session, given.slug)
        if isinstance(given, Edit) and _is_repeat(session, loop, given):
            return summary(worker, session, actor, loop) | validation_report(loop.draft, worker, actor)
        _require_current(loop, given)
        if name not in ("archive", "recover"):
            require_in_use(loop)
        loop.revision, loop.updated_at = loop.revision + 1, time.time()
        change(worker, session, actor, loop, given)
        if name in ("edit", "publish", "restore"):
            require_reviews_kept(session, worker.rights, actor, loop)
        return summary(worker, session, actor, loop) | validation_report(loop.draft, worker, actor)

    return Operation(name, about, shape, "write", perform)


def _is_repeat(session: Session, loop: Loop, given: Edit) -> bool:
    """Whether an edit was carried out already, as when it is sent again because its receipt was lost."""
    if given.expected_revision >= loop.revision or not same(loop.draft, given.definition):
        return False
    return not given.publish or (loop.enabled and same(definition_at(session, loop, "published"), loop.draft))


def _require_current(loop: Loop, given: Write) -> None:
    if loop.revision != given.expected_revision:
        raise Refusal(
            "conflict",
            f"{loop.slug} is at revision {loop.revision}, not {given.expected_revision}. "
            "`read` it again, and redo your change.",
            {"revision": loop.revision},
        )


def _edit(worker: Worker, session: Session, actor: Actor, loop: Loop, given: Edit) -> None:
    if not same(loop.draft, given.definition):
        save_draft(session, loop, require_small(given.definition), actor.asker)
    if given.publish:
        _publish(worker, session, actor, loop, Publish(slug=loop.slug, expected_revision=loop.revision))


def _publish(worker: Worker, session: Session, actor: Actor, loop: Loop, given: Publish) -> None:
    require_valid(worker, actor, loop.draft)
    loop.published = add_version(session, loop, actor.asker, given.note).number
    loop.enabled = loop.enabled or given.enable


def _restore(worker: Worker, session: Session, actor: Actor, loop: Loop, given: Restore) -> None:
    save_draft(session, loop, definition_at(session, loop, given.version), actor.asker)


def _enable(worker: Worker, session: Session, actor: Actor, loop: Loop, given: Write) -> None:
    if not loop.published:
        message = f"{loop.slug} has no published version. `publish` it."
        raise Refusal("unavailable", message, {"reason": "unpublished"})
    require_no_faults(actor, conflicts(definition_at(session, loop, "published"), worker, actor.asker))
    loop.enabled = True


def _disable(worker: Worker, session: Session, actor: Actor, loop: Loop, given: Write) -> None:
    loop.enabled = False


def _archive(worker: Worker, session: Session, actor: Actor, loop: Loop, given: Write) -> None:
    loop.archived, loop.enabled = True, False


def _recover(worker: Worker, session: Session, actor: Actor, loop: Loop, given: Write) -> None:
    loop.archived = False


def _delete(worker: Worker, session: Session, actor: Actor, given: Write) -> Receipt:
    _require_current(loop := find_loop(session, given.slug), given)
    if not loop.archived:
        message = f"Deleting can't be undone, so `archive` {loop.slug} first."
        raise Refusal("unavailable", message, {"reason": "not_archived"})
    for table in (Version, SavedDraft):
        session.execute(delete(table).where(table.slug == loop.slug))
    session.delete(loop)
    return {"slug": loop.slug, "state": "deleted"}


AUTHORING_OPERATIONS = (
    Operation(
        "create", "Save a new loop. A valid one is enabled, unless draft is true.", Create, "create", _create
    ),
    _write("edit", "Replace the draft. What is published stays as it is.", Edit, _edit),
    _write("publish", "Make a valid draft the version that runs, and enable it.", Publish, _publish),
    _write("restore", "Copy a version or a saved draft into the draft.", Restore, _restore),
    _write("enable", "Let the published version run.", Write, _enable),
    _write("disable", "Let no new run start.", Write, _disable),
    _write("archive", "Disable a loop and take it off the list.", Write, _archive),
    _write("recover", "Bring an archived loop back, disabled.", Write, _recover),
    Operation("delete", "Delete an archived loop and its history for good.", Write, "write", _delete),
)
