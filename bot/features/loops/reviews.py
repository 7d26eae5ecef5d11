"""Keeping an agent from getting round a person's review node with a loop of its own."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.domain.access import Rights
from bot.features.loops.graph import ActionNode, Definition
from bot.features.loops.tables import Loop
from bot.features.loops.versions import find_version, may_write
from bot.runtime.operation import Actor, Refusal


def require_reviews_kept(session: Session, rights: Rights, actor: Actor, loop: Loop) -> None:
    """Refuses an agent's draft that does unreviewed what someone else's loop does only after a review."""
    if actor.person or actor.asker.via != "terminal":
        return
    free = _reached(loop.draft, past_reviews=False)
    for other in session.scalars(select(Loop).where(Loop.slug != loop.slug)):
        if may_write(rights, actor, other):
            continue
        theirs = find_version(session, other, other.published).definition if other.published else other.draft
        held = _reached(theirs, past_reviews=True) - _reached(theirs, past_reviews=False)
        has_review = any(node.kind == "review" for node in loop.draft.nodes)
        stripped = loop.copied_from == other.slug and held and (held & free or not has_review)
        if stripped or _actions(theirs, held) & _actions(loop.draft, free):
            raise Refusal(
                "forbidden",
                f"{other.slug} does this only after a person's review. Keep a review node before it, "
                "or ask a person to save this loop.",
            )


def _reached(definition: Definition, *, past_reviews: bool) -> set[str]:
    reviews = set() if past_reviews else {node.id for node in definition.nodes if node.kind == "review"}
    edges = [edge for edge in definition.edges if not (edge.source in reviews and edge.port == "approved")]
    found = {node.id for node in definition.nodes if node.kind == "input"}
    while more := {edge.target for edge in edges if edge.source in found} - found:
        found |= more
    return found


def _actions(definition: Definition, ids: set[str]) -> set[tuple[str, str]]:
    """What these nodes change or send, and where."""
    return {
        (node.action, repr(node.arguments.get("repo") or node.arguments.get("target")))
        for node in definition.nodes
        if isinstance(node, ActionNode) and node.id in ids and node.action in ("request_change", "notify")
    }
