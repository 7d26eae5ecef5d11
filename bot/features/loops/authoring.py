"""The operations that write loops."""

import time
from collections.abc import Callable
from typing import Self, TypeVar

from pydantic import Field, model_validator
from sqlalchemy import delete
from sqlalchemy.orm import Session
from sqlalchemy.orm.attributes import flag_modified

from bot.features.loops.examples import examples
from bot.features.loops.graph import Definition, Shape, Slug
from bot.features.loops.reading import Number, judged, summary
from bot.features.loops.reviews import require_reviews_kept
from bot.features.loops.tables import Loop, SavedDraft, Version
from bot.features.loops.versions import add_version, find_loop, find_version, require_small, require_valid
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
    """Save it only. Otherwise a valid loop is published and enabled, and any other is kept as a draft."""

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
    version: Number


W = TypeVar("W", bound=Write)


def _create(worker: Worker, session: Session, actor: Actor, given: Create) -> Receipt:
    if taken := session.get(Loop, given.slug):
        message = f"There is a loop {given.slug} already. Choose another slug, or `edit` it."
        raise Refusal("conflict", message, {"revision": taken.revision})
    if given.copy_of:
        definition = find_loop(session, given.copy_of).draft
    elif not (found := given.definition or examples().get(given.example or "")):
        raise Refusal("not_found", f"There is no such example. Choose from {', '.join(examples())}.")
    else:
        definition = require_small(found)
    session.add(loop := Loop(slug=given.slug, owner=actor.asker, draft=definition, revision=1))
    if given.copy_of:
        loop.copied_from = find_loop(session, given.copy_of).copied_from or given.copy_of
    session.flush()
    require_reviews_kept(session, worker.rights, actor, loop)
    verdict = judged(definition, worker)
    if verdict["valid"] and not given.draft:
        _publish(session, actor, loop, Publish(slug=loop.slug, expected_revision=1))
    return summary(worker, session, actor, loop) | verdict


def _write(
    name: str, about: str, shape: type[W], change: Callable[[Session, Actor, Loop, W], None]
) -> Operation:
    def perform(worker: Worker, session: Session, actor: Actor, given: W) -> Receipt:
        loop = _current(session, given)
        if loop.archived and name not in ("archive", "recover"):
            raise Refusal("unavailable", f"{loop.slug} is archived. `recover` it first.")
        change(session, actor, loop, given)
        if name in ("edit", "publish", "restore"):
            require_reviews_kept(session, worker.rights, actor, loop)
        loop.revision, loop.updated_at = loop.revision + 1, time.time()
        return summary(worker, session, actor, loop) | judged(loop.draft, worker)

    return Operation(name, about, shape, "write", perform)


def _current(session: Session, given: Write) -> Loop:
    loop = find_loop(session, given.slug)
    if loop.revision != given.expected_revision:
        raise Refusal(
            "conflict",
            f"{loop.slug} is at revision {loop.revision}, not {given.expected_revision}. "
            "`read` it again, and redo your change.",
            {"revision": loop.revision},
        )
    return loop


def _edit(session: Session, actor: Actor, loop: Loop, given: Edit) -> None:
    _set_draft(loop, require_small(given.definition))
    if given.publish:
        _publish(session, actor, loop, Publish(slug=loop.slug, expected_revision=loop.revision))


def _publish(session: Session, actor: Actor, loop: Loop, given: Publish) -> None:
    require_valid(loop.draft)
    loop.published = add_version(session, loop, actor.asker, given.note).number
    loop.enabled = loop.enabled or given.enable


def _restore(session: Session, actor: Actor, loop: Loop, given: Restore) -> None:
    _set_draft(loop, find_version(session, loop, given.version).definition)


def _set_draft(loop: Loop, definition: Definition) -> None:
    loop.draft = definition
    # Or a change from 0 to false would be taken for none.
    flag_modified(loop, "draft")


def _enable(session: Session, actor: Actor, loop: Loop, given: Write) -> None:
    if not loop.published:
        raise Refusal("unavailable", f"{loop.slug} has no published version. `publish` it.")
    loop.enabled = True


def _disable(session: Session, actor: Actor, loop: Loop, given: Write) -> None:
    loop.enabled = False


def _archive(session: Session, actor: Actor, loop: Loop, given: Write) -> None:
    loop.archived, loop.enabled = True, False


def _recover(session: Session, actor: Actor, loop: Loop, given: Write) -> None:
    loop.archived = False


def _delete(worker: Worker, session: Session, actor: Actor, given: Write) -> Receipt:
    loop = _current(session, given)
    if not loop.archived:
        raise Refusal("unavailable", f"Deleting can't be undone, so `archive` {loop.slug} first.")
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
    _write("restore", "Copy a version into the draft.", Restore, _restore),
    _write("enable", "Let the published version run.", Write, _enable),
    _write("disable", "Let no new run start.", Write, _disable),
    _write("archive", "Disable a loop and take it off the list.", Write, _archive),
    _write("recover", "Bring an archived loop back, disabled.", Write, _recover),
    Operation("delete", "Delete an archived loop and its versions for good.", Write, "write", _delete),
)
