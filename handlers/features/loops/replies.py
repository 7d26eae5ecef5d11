"""A receipt in a few lines for people."""

from typing import Any

import prompts
from bot.features.loops.bindings import as_text
from bot.features.loops.document import outline
from bot.features.loops.graph import Definition
from bot.features.loops.operations import OPERATIONS
from bot.runtime.operation import Receipt
from handlers.features.loops.words import usage

MAX_SHOWN = 1500
# Each names an entry of `prompts/chat/loops.toml`. Those on a loop's run share `run`; writes share `saved`.
TEXTS = {
    **dict.fromkeys(("list", "library"), "list"),
    **dict.fromkeys(("request_change", "read_run"), "task"),
    **{name: name for name in ("read", "versions", "drafts", "compare", "history", "output", "capabilities")},
}


def format_receipt(receipt: Receipt, language: str, prefix: str) -> str:
    """`prefix` is what a command starts with where this is read."""
    if not receipt["ok"]:
        return prompts.say("loops.refused", language, message=receipt["error"]["message"])
    if "markdown" in receipt:
        return str(receipt["markdown"])
    name = "run" if "waitingFor" in receipt else TEXTS.get(receipt["operation"], "saved")
    facts: dict[str, Any] = {"it": receipt, "prefix": prefix, "shown": _shown}
    if name == "read":
        definition = Definition.model_validate(receipt["definition"])
        facts["nodes"] = [outline(definition, node) for node in definition.nodes]
    return prompts.say(f"loops.{name}", language, **facts)


def format_help(name: str | None, language: str, prefix: str) -> str:
    if name is None:
        return prompts.say("loops.help", language, prefix=prefix, names=list(OPERATIONS))
    operation = OPERATIONS[name]
    keys = [
        {"name": field.alias, "required": field.is_required(), "about": field.description}
        for field in operation.input.model_fields.values()
    ]
    return prompts.say(
        "loops.help_on", language, prefix=prefix, operation=operation, usage=usage(name), keys=keys
    )


def _shown(value: Any) -> dict[str, Any]:
    preview = isinstance(value, dict) and value.keys() == {"truncated", "preview", "characters", "whole"}
    text = value["preview"] if preview else as_text(value)
    length = value["characters"] if preview else len(text)
    return {"text": text[:MAX_SHOWN], "characters": length, "cut": length > MAX_SHOWN}
