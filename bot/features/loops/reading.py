"""The operations that look at loops and change nothing."""

import math
import time
from typing import Annotated, Literal

from pydantic import Field
from sqlalchemy import Select, select
from sqlalchemy.orm import Session, defer

from bot.features.loops.conflicts import conflicts
from bot.features.loops.document import document
from bot.features.loops.examples import examples
from bot.features.loops.graph import Definition, InferenceNode, Schedule, Shape, Slug
from bot.features.loops.running.scheduling import next_tick, open_tick
from bot.features.loops.settings import model_for
from bot.features.loops.tables import Loop, SavedDraft, Version, read_page
from bot.features.loops.validation import validate
from bot.features.loops.versions import (
    changes,
    find_draft,
    find_loop,
    find_version,
    may_write,
    require_small,
    same,
)
from bot.runtime.operation import Actor, Operation, Receipt
from bot.runtime.visibility import may_see
from bot.runtime.worker import Worker
from bot.store.waits import open_wait

Number = Annotated[int, Field(ge=1, lt=2**31)]
Revision = Annotated[str, Field(pattern=r"^r[0-9]{1,9}$", description="A saved draft, such as r12.")]
Which = Number | Literal["draft", "published"] | Revision


class Nothing(Shape):
    """It takes no input."""


class Page(Shape):
    offset: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(50, ge=1, le=200)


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
        "createdAt": loop.created_at,
        "updatedAt": loop.updated_at,
        "lastDraft": _draft_row(session.scalars(_drafts_of(loop).limit(1)).one()),
        "liveSchedule": _schedule_status(worker, session, actor, loop, shown.schedule)
        if loop.enabled
        else None,
    }


def _schedule_status(
    worker: Worker, session: Session, actor: Actor, loop: Loop, schedule: Schedule | None
) -> Receipt | None:
    """Describe the schedule that is firing, with the open run that holds up its ticks."""
    if not schedule:
        return None
    tick, run = next_tick(schedule, time.time()), open_tick(session, loop)
    holder = run and {
        "run": run.task.name,
        "waitsForReview": open_wait(session, run.id) is not None,
        "maySee": may_see(session, worker.rights, actor.asker, run.task),
    }
    when = {"cron": schedule.cron, "timezone": schedule.timezone}
    return when | {"nextTickAt": tick if math.isfinite(tick) else None, "heldBy": holder}


def _drafts_of(loop: Loop) -> Select[SavedDraft]:
    newest_first = select(SavedDraft).where(SavedDraft.slug == loop.slug).order_by(SavedDraft.revision.desc())
    return newest_first.options(defer(SavedDraft.definition))


def _draft_row(draft: SavedDraft) -> Receipt:
    return {"revision": draft.revision, "author": draft.author, "createdAt": draft.created_at}


def validation_report(definition: Definition, worker: Worker, actor: Actor) -> Receipt:
    faults, config, named = validate(definition), worker.config, worker.services.engine.login.models
    return {
        "valid": not faults,
        "faults": [fault.as_json(actor.language) for fault in faults],
        "conflicts": [each.as_json(actor.language) for each in conflicts(definition, worker, actor.asker)],
        "models": {
            node.id: model_for(node.settings, config, named)
            for node in definition.nodes
            if isinstance(node, InferenceNode)
        },
    }


def definition_at(session: Session, loop: Loop, which: Which) -> Definition:
    if which == "draft":
        return loop.draft
    if which == "published":
        return find_version(session, loop, loop.published).definition if loop.published else Definition()
    if isinstance(which, str):
        return find_draft(session, loop, int(which.removeprefix("r"))).definition
    return find_version(session, loop, which).definition


def _list(worker: Worker, session: Session, actor: Actor, given: Listing) -> Receipt:
    query = select(Loop).where(Loop.archived == given.archived).order_by(Loop.slug)
    loops, following = read_page(session, query, given.offset, given.limit)
    return {"loops": [summary(worker, session, actor, loop) for loop in loops], "nextOffset": following}


def _library(worker: Worker, session: Session, actor: Actor, given: Listing) -> Receipt:
    shipped = [
        {"slug": slug, "name": each.name, "about": each.about, "definition": each.as_json()}
        for slug, each in examples(actor.language).items()
    ]
    return _list(worker, session, actor, given) | {"examples": shipped}


def _read(worker: Worker, session: Session, actor: Actor, given: Read) -> Receipt:
    loop = find_loop(session, given.slug)
    definition = definition_at(session, loop, given.version)
    shown = {"version": given.version, "definition": definition.as_json()}
    return summary(worker, session, actor, loop) | shown | validation_report(definition, worker, actor)


def _document(worker: Worker, session: Session, actor: Actor, given: Read) -> Receipt:
    definition = definition_at(session, find_loop(session, given.slug), given.version)
    return {"slug": given.slug, "version": given.version, "markdown": document(given.slug, definition)}


def _versions(worker: Worker, session: Session, actor: Actor, given: Versions) -> Receipt:
    loop = find_loop(session, given.slug)
    query = select(Version).where(Version.slug == loop.slug).order_by(Version.number.desc())
    versions, following = read_page(session, query, given.offset, given.limit)
    rows = [
        {
            "version": each.number,
            "author": each.author,
            "note": each.note,
            "createdAt": each.created_at,
            "published": each.number == loop.published,
        }
        for each in versions
    ]
    return summary(worker, session, actor, loop) | {"versions": rows, "nextOffset": following}


def _drafts(worker: Worker, session: Session, actor: Actor, given: Versions) -> Receipt:
    loop = find_loop(session, given.slug)
    drafts, following = read_page(session, _drafts_of(loop), given.offset, given.limit)
    rows = [_draft_row(each) for each in drafts]
    return summary(worker, session, actor, loop) | {"drafts": rows, "nextOffset": following}


def _compare(worker: Worker, session: Session, actor: Actor, given: Compare) -> Receipt:
    loop = find_loop(session, given.slug)
    before, after = (definition_at(session, loop, which) for which in (given.before, given.after))
    return given.as_json() | {"changes": changes(before, after)}


def _validate(worker: Worker, session: Session, actor: Actor, given: Validate) -> Receipt:
    return validation_report(require_small(given.definition), worker, actor)


READING_OPERATIONS = (
    Operation("library", "List the saved loops, and examples to start from.", Listing, "read", _library),
    Operation("list", "List the saved loops.", Listing, "read", _list),
    Operation("read", "Give a loop's draft or a version, with its revision and faults.", Read, "read", _read),
    Operation("document", "Describe a loop in Markdown.", Read, "read", _document),
    Operation("versions", "List a loop's versions, newest first.", Versions, "read", _versions),
    Operation("drafts", "List a loop's saved drafts, newest first.", Versions, "read", _drafts),
    Operation("compare", "Say what differs between two versions or drafts.", Compare, "read", _compare),
    Operation("validate", "Check a definition without saving it.", Validate, "read", _validate),
)
