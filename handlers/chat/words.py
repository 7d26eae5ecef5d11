"""Reading a message that is a command's own words, with its input after them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel, ValidationError

from bot.app.context import CommandContext
from bot.app.operations import operations_for
from bot.domain.request import Language
from bot.runtime.operation import Caller, Operation
from bot.understanding import Kind
from bot.understanding.prose import HAN, without_address, without_last_mention

TASK = r"[Tt][0-9]{1,9}(?![0-9A-Za-z])"
END = " \t\n\u3000.!。！"


@dataclass(frozen=True)
class ParsedCommand:
    name: str
    given: BaseModel
    language: Language


def read_command(
    message: str, bot_names: Sequence[str], context: CommandContext | None
) -> ParsedCommand | None:
    """Find the command that the whole message is. "console.log crashes in shop" is none.

    Without a `context`, words that are a command only at certain times are none either.
    """
    text = without_last_mention(without_address(message, bot_names), bot_names)
    for name, operation in operations_for(Caller.CHAT).items():
        # These have details of their own, and `parse` shows how they are read.
        if not (words := operation.words) or name in list(Kind):
            continue
        forms = "|".join(filter(None, [words.also, re.escape(words.en), re.escape(words.zh)]))
        # An English word ends before a letter, unless that starts a task's id.
        end = r"(?:(?<![a-z])|(?![\w-])|(?=t\d))"
        if not (said := re.match(rf"[/／]?({forms}){end}", text, re.IGNORECASE)):
            continue
        if words.is_exact and said[0] == said[1] and not re.match(rf"\s*{TASK}", text[said.end() :]):
            continue
        given = _read_input(operation, text[said.end() :])
        if given and (not words.when or (context and words.when(context, said[1]))):
            return ParsedCommand(name, given, "zh" if re.search(f"[{HAN}]", said[1]) else "en")
    return None


def _read_input(operation: Operation, text: str) -> BaseModel | None:
    """Fill the input's fields in order, a word each. A last field that is a string takes the rest."""
    fields, payload = operation.input.model_fields, {}
    for name, field in fields.items():
        if name == "task":
            pattern = TASK
        else:
            pattern = r".+" if field.annotation is str and name == list(fields)[-1] else r"\S+"
        if text.strip(END) and (found := re.match(pattern, text := text.strip(), re.DOTALL)):
            payload[name], text = found[0], text[found.end() :]
    try:
        return None if text.strip(END) else operation.input.model_validate(payload)
    except ValidationError:
        return None
