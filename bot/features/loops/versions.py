"""Finding loops, their versions and their saved drafts, and comparing two definitions."""

import json
from typing import Any

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session
from sqlalchemy.orm.attributes import flag_modified

import prompts
from bot.domain.access import Rights
from bot.domain.chat import bare_uid
from bot.domain.request import Asker
from bot.features.loops.conflicts import conflicts
from bot.features.loops.faults import Fault
from bot.features.loops.graph import Definition
from bot.features.loops.tables import Loop, SavedDraft, Version
from bot.features.loops.validation import validate
from bot.runtime.operation import Actor, Refusal
from bot.runtime.worker import Worker

MAX_DEFINITION = 300_000
KEPT_DRAFTS = 100


def find_loop(session: Session, slug: str) -> Loop:
    if not (loop := session.get(Loop, slug)):
        raise Refusal("not_found", f"There is no loop {slug}. `list` shows those there are.")
    return loop


def find_version(session: Session, loop: Loop, number: int) -> Version:
    if not (version := session.get(Version, (loop.slug, number))):
        raise Refusal("not_found", f"{loop.slug} has no version {number}. `versions` shows those it has.")
    return version


def find_draft(session: Session, loop: Loop, revision: int) -> SavedDraft:
    if not (draft := session.get(SavedDraft, (loop.slug, revision))):
        raise Refusal("not_found", f"{loop.slug} has no draft r{revision}. `drafts` shows those it has.")
    return draft


def save_draft(session: Session, loop: Loop, definition: Definition, author: Asker) -> None:
    """Make this the draft of the loop's current revision, and keep the latest drafts."""
    loop.draft = definition
    # Or a change from 0 to false would be taken for none.
    flag_modified(loop, "draft")
    session.add(SavedDraft(slug=loop.slug, revision=loop.revision, definition=definition, author=author.name))
    own = SavedDraft.slug == loop.slug
    kept = select(SavedDraft.revision).where(own).order_by(SavedDraft.revision.desc()).limit(KEPT_DRAFTS)
    session.execute(delete(SavedDraft).where(own, SavedDraft.revision.not_in(kept)))


def add_version(session: Session, loop: Loop, author: Asker, note: str) -> Version:
    """Make a version of the draft, or give the published one if that is the same."""
    if loop.published and same(
        loop.draft, (version := find_version(session, loop, loop.published)).definition
    ):
        return version
    last = session.scalar(select(func.max(Version.number)).where(Version.slug == loop.slug)) or 0
    version = Version(slug=loop.slug, number=last + 1, definition=loop.draft, author=author.name, note=note)
    session.add(version)
    return version


def runnable(session: Session, loop: Loop) -> Version:
    """The version that a new run pins."""
    if not (loop.enabled and loop.published):
        step = "recover" if loop.archived else "enable" if loop.published else "publish"
        raise Refusal("unavailable", f"{loop.slug} is not enabled. Its owner or an operator can `{step}` it.")
    return find_version(session, loop, loop.published)


def may_create(rights: Rights, asker: Asker) -> bool:
    # The webhook's sender can name any user.
    return asker.via != "webhook" and (rights.is_operator(asker) or bool(rights.repos_for(asker)))


def may_write(rights: Rights, actor: Actor, loop: Loop) -> bool:
    """An agent writes only its own loops, or it could take the review out of a person's."""
    asker, owner = actor.asker, loop.owner
    if asker.via == "webhook":
        return False
    owns = bare_uid(asker.uid) == bare_uid(owner.uid)
    if actor.person:
        return owns or rights.is_operator(asker)
    # An MCP client has the uid of whoever started it, and a place of its own.
    return owns and (asker.via != "terminal" or asker.place == owner.place)


def require_small(definition: Definition) -> Definition:
    if len(definition.model_dump_json(exclude_none=True)) > MAX_DEFINITION:
        raise Refusal(
            "too_large", f"A loop is at most {MAX_DEFINITION:,} characters. Pass long text as input."
        )
    return definition


def require_in_use(loop: Loop) -> None:
    if loop.archived:
        raise Refusal("unavailable", f"{loop.slug} is archived. `recover` it first.", {"reason": "archived"})


def require_valid(worker: Worker, actor: Actor, definition: Definition) -> None:
    """Refuse a definition whose run is sure to fail."""
    require_no_faults(actor, validate(definition) or conflicts(definition, worker, actor.asker))


def require_no_faults(actor: Actor, faults: list[Fault]) -> None:
    if faults:
        first, more = faults[0].text(actor.language), len(faults) - 1
        message = prompts.say("loops.not_valid", actor.language, first=first, more=more)
        details = {"reason": "faulty", "faults": [fault.as_json(actor.language) for fault in faults]}
        raise Refusal("invalid", message, details)


def same(one: Definition, other: Definition) -> bool:
    # As JSON, since to Python 0 equals False.
    return one.model_dump_json() == other.model_dump_json()


def changes(before: Definition, after: Definition) -> list[dict[str, Any]]:
    """What differs, by node, edge or key. Where a node is drawn doesn't count."""
    old, new = _parts(before), _parts(after)
    return [
        {
            "part": part,
            "id": name,
            "change": "added" if was is None else "removed" if now is None else "changed",
            "before": was,
            "after": now,
        }
        for part, name in old | new
        if _text(was := old.get((part, name))) != _text(now := new.get((part, name)))
    ]


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def _parts(definition: Definition) -> dict[tuple[str, str], Any]:
    whole = definition.as_json()
    nodes = {
        ("node", node["id"]): {key: value for key, value in node.items() if key != "position"}
        for node in whole.pop("nodes")
    }
    edges = {("edge", "{source}.{port} → {target}".format(**edge)): edge for edge in whole.pop("edges")}
    return {("loop", key): value for key, value in whole.items()} | nodes | edges
