"""The operations that look at loops and change nothing."""

from typing import Annotated, Literal

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.features.loops.document import document
from bot.features.loops.examples import examples
from bot.features.loops.graph import Definition, InferenceNode, Shape, Slug
from bot.features.loops.settings import conflicts, model_for
from bot.features.loops.tables import Loop, Version
from bot.features.loops.validation import validate
from bot.features.loops.versions import changes, find_loop, find_version, may_write, require_small, same
from bot.runtime.operation import Actor, Operation, Receipt
from bot.runtime.worker import Worker

Number = Annotated[int, Field(ge=1, lt=2**31)]
Which = Number | Literal["draft", "published"]


class Nothing(Shape):
    """It takes no input."""


class Page(Shape):
    offset: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(50, ge=1, le=200)

    def next_offset(self, found: int) -> int | None:
        """`found` comes from asking for one more than `limit`."""
        return self.offset + self.limit if found > self.limit else None


class Listing(Page):
    archived: bool = False
    """List the archived loops instead."""


class Read(Shape):
    slug: Slug
    version: Which = "draft"


class Versions(Page):
    slug: Slug


class Compare(Shape):
    slug: Slug
    before: Which = "published"
    after: Which = "draft"


class Validate(Shape):
    definition: Definition


def summary(worker: Worker, session: Session, actor: Actor, loop: Loop) -> Receipt:
    published = find_version(session, loop, loop.published).definition if loop.published else None
    resting = "archived" if loop.archived else "disabled" if published else "draft"
    shown = published or loop.draft
    return {
        "slug": loop.slug,
        "name": shown.name or loop.slug,
        "about": shown.about,
        "inputs": [each.as_json() for each in shown.inputs],
        "state": "enabled" if loop.enabled else resting,
        "revision": loop.revision,
        "publishedVersion": loop.published,
        "unpublishedChanges": not (published and same(published, loop.draft)),
        "owner": loop.owner.name,
        "mayWrite": may_write(worker.rights, actor, loop),
        "updatedAt": loop.updated_at,
    }


def judged(definition: Definition, worker: Worker) -> Receipt:
    faults, config, named = validate(definition), worker.config, worker.services.engine.login.models
    return {
        "valid": not faults,
        "faults": [fault.model_dump() for fault in faults],
        "conflicts": [conflict.model_dump() for conflict in conflicts(definition, config, named)],
        "models": {
            node.id: model_for(node.settings, config, named)
            for node in definition.nodes
            if isinstance(node, InferenceNode)
        },
    }


def _definition(session: Session, loop: Loop, which: Which) -> Definition:
    if which == "draft":
        return loop.draft
    if which == "published":
        return find_version(session, loop, loop.published).definition if loop.published else Definition()
    return find_version(session, loop, which).definition


def _list(worker: Worker, session: Session, actor: Actor, given: Listing) -> Receipt:
    query = select(Loop).where(Loop.archived == given.archived).order_by(Loop.slug)
    loops = session.scalars(query.offset(given.offset).limit(given.limit + 1)).all()
    return {
        "loops": [summary(worker, session, actor, loop) for loop in loops[: given.limit]],
        "nextOffset": given.next_offset(len(loops)),
    }


def _library(worker: Worker, session: Session, actor: Actor, given: Listing) -> Receipt:
    shipped = [
        {"slug": slug, "name": each.name, "about": each.about, "definition": each.as_json()}
        for slug, each in examples().items()
    ]
    return _list(worker, session, actor, given) | {"examples": shipped}


def _read(worker: Worker, session: Session, actor: Actor, given: Read) -> Receipt:
    loop = find_loop(session, given.slug)
    definition = _definition(session, loop, given.version)
    shown = {"version": given.version, "definition": definition.as_json()}
    return summary(worker, session, actor, loop) | shown | judged(definition, worker)


def _document(worker: Worker, session: Session, actor: Actor, given: Read) -> Receipt:
    definition = _definition(session, find_loop(session, given.slug), given.version)
    return {"slug": given.slug, "version": given.version, "markdown": document(given.slug, definition)}


def _versions(worker: Worker, session: Session, actor: Actor, given: Versions) -> Receipt:
    loop = find_loop(session, given.slug)
    query = select(Version).where(Version.slug == loop.slug).order_by(Version.number.desc())
    versions = session.scalars(query.offset(given.offset).limit(given.limit + 1)).all()
    rows = [
        {
            "version": each.number,
            "author": each.author,
            "note": each.note,
            "createdAt": each.created_at,
            "published": each.number == loop.published,
        }
        for each in versions[: given.limit]
    ]
    paged = {"versions": rows, "nextOffset": given.next_offset(len(versions))}
    return summary(worker, session, actor, loop) | paged


def _compare(worker: Worker, session: Session, actor: Actor, given: Compare) -> Receipt:
    loop = find_loop(session, given.slug)
    before, after = (_definition(session, loop, which) for which in (given.before, given.after))
    return given.as_json() | {"changes": changes(before, after)}


def _validate(worker: Worker, session: Session, actor: Actor, given: Validate) -> Receipt:
    return judged(require_small(given.definition), worker)


READING_OPERATIONS = (
    Operation("library", "List the saved loops, and examples to start from.", Listing, "read", _library),
    Operation("list", "List the saved loops.", Listing, "read", _list),
    Operation("read", "Give a loop's draft or a version, with its revision and faults.", Read, "read", _read),
    Operation("document", "Describe a loop in Markdown.", Read, "read", _document),
    Operation("versions", "List a loop's versions, newest first.", Versions, "read", _versions),
    Operation(
        "compare", "Say what differs between two versions, or one and the draft.", Compare, "read", _compare
    ),
    Operation("validate", "Check a definition without saving it.", Validate, "read", _validate),
)
