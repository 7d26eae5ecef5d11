"""The one table of operations, and the one executor that the editor, chat, the CLI and agents all call."""

import difflib
import json
import time
from typing import Any

from pydantic import BaseModel, ValidationError
from sqlalchemy import func, select
from sqlalchemy.orm import Session

import prompts
from bot.config.logs import masked
from bot.domain.access import may_hear
from bot.domain.chat import bare_uid
from bot.features.loops.actions import ACTIONS
from bot.features.loops.authoring import AUTHORING_OPERATIONS
from bot.features.loops.graph import MAX_ITERATIONS, MAX_NODES, MAX_TEXT, NODES, Definition
from bot.features.loops.reading import READING_OPERATIONS, Nothing
from bot.features.loops.running.operations import RUN_OPERATIONS
from bot.features.loops.running.receipts import redacted
from bot.features.loops.validation import MAX_PASSES
from bot.features.loops.versions import MAX_DEFINITION, find_loop, may_create, may_write
from bot.runtime.operation import Actor, Operation, Receipt, Refusal
from bot.runtime.worker import Worker
from bot.store.tables import Run

__all__ = ["OPERATIONS", "Actor", "Operation", "Receipt", "Refusal", "describe", "execute", "find_operation"]

MAX_PAYLOAD = 2_000_000
MAX_DEPTH = 32
MAX_ERRORS = 20
TOO_DEEP = f"The JSON is nested over {MAX_DEPTH} deep. Flatten it."


def execute(worker: Worker, session: Session, actor: Actor, name: str, payload: Any) -> Receipt:
    """Inside the caller's write transaction. A refusal leaves that as it was. Neither holds a secret."""
    try:
        operation, given = _admit(worker, session, actor, name, payload)
        # An upload's pieces must keep their length, so it is masked when a run takes it.
        if held_secret := name != "upload" and (clean := masked(payload)) != payload:
            given = _read(operation, clean)
        with session.begin_nested():
            receipt = {"ok": True, "operation": name} | operation.perform(worker, session, actor, given)
            # Afterwards, because a repeated request id starts nothing.
            if operation.starts_run and not receipt.get("repeated"):
                _check_pace(worker, session, actor)
    except Refusal as refusal:
        raise Refusal(refusal.code, redacted(refusal.message), redacted(refusal.details)) from None
    if held_secret:
        receipt["warning"] = prompts.say("privacy.masked", actor.language, who="")
    return dict(redacted(receipt))


def _admit(worker: Worker, session: Session, actor: Actor, name: str, payload: Any) -> tuple[Operation, Any]:
    if not worker.rights.may_talk(actor.asker):
        raise Refusal("forbidden", "You have no access. Ask an operator to add you to `access`.")
    operation = find_operation(name)
    if operation.authority == "person" and not actor.person:
        raise Refusal("forbidden", f"Only a signed-in person can `{name}`, in chat or in the console.")
    if operation.authority in ("create", "write") and actor.asker.via == "webhook":
        raise Refusal("forbidden", f"An event from the webhook can't `{name}`. Use chat or the console.")
    if operation.authority == "create" and not may_create(worker.rights, actor.asker):
        raise Refusal("forbidden", "Making a loop takes a repo that you may use. Ask an operator for one.")
    given: Any = _read(operation, payload)
    if operation.authority == "write" and not may_write(
        worker.rights, actor, loop := find_loop(session, given.slug)
    ):
        why = (
            f"Only its owner, {loop.owner.name}, or an operator can `{name}` {loop.slug}."
            if actor.person
            else f"An agent can `{name}` only the loops that it made."
        )
        raise Refusal("forbidden", f"{why} `create` with `copyOf` makes one of your own.")
    return operation, given


def _check_pace(worker: Worker, session: Session, actor: Actor) -> None:
    limit = worker.config.limits.requests_per_minute
    recent = (Run.requester == bare_uid(actor.asker.uid), Run.created_at > time.time() - 60)
    if (session.scalar(select(func.count()).where(*recent)) or 0) > limit:
        raise Refusal("unavailable", f"That is over {limit} runs a minute. Wait a minute, and try again.")


def find_operation(name: str) -> Operation:
    if name not in OPERATIONS:
        nearest = difflib.get_close_matches(name[:64], OPERATIONS, n=1, cutoff=0)[0]
        raise Refusal("not_found", f"There is no such operation. The nearest is `{nearest}`; see `help`.")
    return OPERATIONS[name]


def describe(operation: Operation) -> dict[str, Any]:
    return {
        "about": operation.about,
        "authority": operation.authority,
        "schema": operation.input.model_json_schema(),
    }


def _read(operation: Operation, payload: Any) -> BaseModel:
    level = [payload]
    for _ in range(MAX_DEPTH):
        nested = [each for each in level if isinstance(each, dict | list)]
        level = [part for each in nested for part in (each.values() if isinstance(each, dict) else each)]
    if any(isinstance(each, dict | list) for each in level):
        raise Refusal("too_large", TOO_DEEP)
    try:
        text = json.dumps(payload, ensure_ascii=False, allow_nan=False)
        text.encode()
    except ValueError:
        raise Refusal("invalid", "JSON holds no NaN, infinity or half a character. Take it out.") from None
    if len(text) > MAX_PAYLOAD:
        raise Refusal("too_large", f"That is over {MAX_PAYLOAD:,} characters. `upload` it in parts.")
    try:
        return operation.input.model_validate(payload)
    except ValidationError as error:
        errors = [
            {"path": ".".join(map(str, each["loc"]))[:200], "message": each["msg"][:500]}
            for each in error.errors()[:MAX_ERRORS]
        ]
        first = ": ".join(filter(None, errors[0].values()))
        raise Refusal("invalid", f"{first}. See `help {operation.name}`.", {"errors": errors}) from None


def _capabilities(worker: Worker, session: Session, actor: Actor, _: Nothing) -> Receipt:
    asker = actor.asker
    return {
        "definition": Definition.model_json_schema(),
        "nodes": {
            node.model_fields["kind"].default: {
                "about": node.__doc__,
                "ports": list(node.ports),
                "outputs": node.outputs,
                "schema": node.model_json_schema(),
            }
            for node in NODES
        },
        "actions": {name: action.as_json() for name, action in ACTIONS.items()},
        "operations": {name: describe(operation) for name, operation in OPERATIONS.items()},
        "repos": [
            name
            for name, repo in worker.rights.repos_for(asker).items()
            if not asker.in_company or may_hear(worker.config, asker.place, repo)
        ],
        "limits": {
            "nodes": MAX_NODES,
            "iterations": MAX_ITERATIONS,
            "passes": MAX_PASSES,
            "templateCharacters": MAX_TEXT,
            "definitionCharacters": MAX_DEFINITION,
            "payloadCharacters": MAX_PAYLOAD,
            "depth": MAX_DEPTH,
        },
    }


OPERATIONS: dict[str, Operation] = {
    operation.name: operation
    for operation in (
        Operation(
            "capabilities",
            "Give the schemas of nodes, actions and operations.",
            Nothing,
            "read",
            _capabilities,
        ),
        *READING_OPERATIONS,
        *AUTHORING_OPERATIONS,
        *RUN_OPERATIONS.values(),
    )
}
