"""The one executor of operations. It is below the features, whose steps call their own operations."""

import json
import time
from typing import Any

from pydantic import BaseModel, ValidationError
from sqlalchemy import func, select
from sqlalchemy.orm import Session

import prompts
from bot.config.logs import masked, redacted
from bot.domain.chat import bare_uid
from bot.runtime.operation import Actor, Operation, Receipt, Refusal
from bot.runtime.worker import Worker
from bot.store.tables import Run

MAX_PAYLOAD = 2_000_000
MAX_DEPTH = 32
MAX_ERRORS = 20
# An issue or a PR is as public as its repo, and hears nothing of the rest of the bot.
FORGE_RIGHTS, NOT_ON_FORGE = ("read", "run", "person"), ("cost", "console")
TOO_DEEP = f"The JSON is nested over {MAX_DEPTH} deep. Flatten it."


def run_operation(
    worker: Worker, session: Session, actor: Actor, operation: Operation, payload: Any
) -> Receipt:
    """Check the caller and the right, read the input, and perform the operation.

    `payload` is JSON, or an input made of text that is masked already. A refusal leaves the caller's
    write transaction as it was. Neither a receipt nor a refusal holds a secret.
    """
    try:
        _authorise(worker, actor, operation)
        given, held_secret = payload, False
        if not isinstance(payload, operation.input):
            given = _read(operation, payload)
            if held_secret := operation.masks_input and (clean := masked(payload)) != payload:
                given = _read(operation, clean)
        with session.begin_nested():
            receipt = {"ok": True, "operation": operation.name} | operation.perform(
                worker, session, actor, given
            )
            # Afterwards, because a repeated request id starts nothing.
            if operation.starts_run and not receipt.get("repeated"):
                _check_pace(worker, session, actor)
    except Refusal as refusal:
        raise Refusal(refusal.code, redacted(refusal.message), redacted(refusal.details)) from None
    if held_secret:
        receipt["warning"] = prompts.say("privacy.masked", actor.language, who="")
    return dict(redacted(receipt))


def _authorise(worker: Worker, actor: Actor, operation: Operation) -> None:
    name, right = operation.name, operation.right
    if not worker.rights.may_talk(actor.asker):
        raise Refusal("forbidden", "You have no access. Ask an operator to add you to `access`.")
    if actor.caller not in operation.callers:
        callers = ", ".join(sorted(operation.callers))
        raise Refusal("forbidden", f"`{name}` can't be called from here. Use one of these: {callers}.")
    if actor.asker.on_forge and (right not in FORGE_RIGHTS or operation.prefix or name in NOT_ON_FORGE):
        raise Refusal("forbidden", prompts.say("pulls.only_in_chat", actor.language))
    if right == "person" and not actor.person:
        raise Refusal("forbidden", f"Only a signed-in person can `{name}`, in chat or in the console.")
    if right in ("create", "write") and actor.asker.via == "webhook":
        raise Refusal("forbidden", f"An event from the webhook can't `{name}`. Use chat or the console.")
    if right == "operator" and not worker.rights.is_operator(actor.asker):
        raise Refusal("forbidden", prompts.say(operation.not_operator, actor.language))


def _check_pace(worker: Worker, session: Session, actor: Actor) -> None:
    limit = worker.config.limits.requests_per_minute
    recent = (Run.requester == bare_uid(actor.asker.uid), Run.created_at > time.time() - 60)
    if (session.scalar(select(func.count()).where(*recent)) or 0) > limit:
        raise Refusal("unavailable", f"That is over {limit} runs a minute. Wait a minute, and try again.")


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
        # A feature's operations have a `help` of their own.
        usage = f"help {operation.name}" if operation.prefix else f"octo-code {operation.name} --help"
        advice = f"See `{usage}`." if operation.prefix or operation.words else "Mend that, and try again."
        raise Refusal("invalid", f"{first}. {advice}", {"errors": errors}) from None
