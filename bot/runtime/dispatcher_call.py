"""The dispatcher's one call: a small model reads what a person wrote, and answers by calling tools."""

import asyncio
import json
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ValidationError

from bot.agents.model_names import api_name
from bot.domain.problems import Stop
from bot.domain.request import Picture
from bot.forges import sanitize
from bot.runtime.ledger import LedgerEntry
from bot.runtime.messages import OnWait, ToolCall, send_message
from bot.runtime.services import Services

ROLE = "dispatcher"
SMALL_MODEL = "haiku"
MAX_TOKENS = 2048
SECONDS = 60
MAX_ANSWER = 4000
LACKING_SECONDS = 3600
# These pass by themselves, so a message that meets one is kept.
AWAY = ("model_unreachable", "model.overloaded", "usage_limit")
# The bot's own signs for what it has done.
DONE_MARKS = re.compile("[✅✔✓☑👍👌🆗][\ufe0f\U0001f3fb-\U0001f3ff]?")

Json = dict[str, Any]


@dataclass(frozen=True)
class Tool:
    about: str
    input: type[BaseModel]

    @cached_property
    def schema(self) -> Json:
        """The input's JSON schema. A field that it leaves out is not the model's to set."""
        return {"properties": {}} | self.input.model_json_schema()


@dataclass(frozen=True)
class Choice:
    """One tool call that fits its tool."""

    tool: str
    values: dict[str, Any]


async def call_dispatcher(
    services: Services,
    entry: LedgerEntry,
    prompt: str,
    tools: Mapping[str, Tool],
    pictures: Sequence[Picture] = (),
    *,
    on_wait: OnWait | None = None,
) -> list[ToolCall]:
    """Ask the dispatcher's model, or the engine's if the server lacks that one.

    Without `on_wait`, an overload is not waited out.
    """
    config, login = services.config, services.engine.login
    settings = config.agents.dispatcher
    text = prompt + (f"\n# From the operator\n{settings.prompt}\n" if settings.prompt else "")
    shown = [{"type": "image", "source": {"type": "base64", **each.model_dump()}} for each in pictures]
    body = {
        "max_tokens": MAX_TOKENS,
        "tools": [
            {"name": name, "description": tool.about, "input_schema": tool.schema}
            for name, tool in tools.items()
        ],
        "tool_choice": {"type": "any"},
        "messages": [{"role": "user", "content": [*shown, {"type": "text", "text": text}]}],
    }
    small, engines = (api_name(name, config, login.models) for name in (settings.model or SMALL_MODEL, None))
    is_lacking = False
    if small != engines and time.monotonic() >= login.lacking.get(small, 0):
        try:
            return await _ask(services, entry, body | {"model": small}, None)
        except Stop as stop:
            # Relays refuse a model that they lack with 400, 403, 404 or 503.
            if not (on_wait or "status" in stop.problem.facts):
                raise
            is_lacking = stop.problem.code not in AWAY
    calls = await _ask(services, entry, body | {"model": engines}, on_wait)
    if is_lacking:
        login.lacking[small] = time.monotonic() + LACKING_SECONDS
    return calls


async def _ask(services: Services, entry: LedgerEntry, body: Json, on_wait: OnWait | None) -> list[ToolCall]:
    try:
        async with asyncio.timeout(None if on_wait else SECONDS):
            message = await send_message(services.engine, entry, body, on_wait=on_wait)
    except TimeoutError:
        raise Stop("model_unreachable", detail=f"no answer in {SECONDS} s") from None
    return message.tool_calls


def read_choices(calls: Sequence[ToolCall], offered: Mapping[str, Tool]) -> list[Choice]:
    """Check the calls. If one is unusable, none counts: half of an answer may mean something else."""
    choices = [_read_choice(call, offered) for call in calls]
    return [each for each in choices if each] if all(choices) else []


def _read_choice(call: ToolCall, offered: Mapping[str, Tool]) -> Choice | None:
    if not (tool := offered.get(call.name)):
        return None
    try:
        given = json.loads(call.input_json or "{}")
    except (ValueError, RecursionError):
        return None
    if not isinstance(given, dict):
        return None
    # Models fill in what they don't need with null or "".
    known = tool.schema["properties"]
    values = {name: value for name, value in given.items() if name in known and value not in (None, "")}
    try:
        read = tool.input.model_validate(values)
    except ValidationError:
        return None
    return Choice(call.name, read.model_dump(mode="json", exclude_unset=True))


def as_answer(words: str) -> str:
    """Make the dispatcher's own words safe to post. They mention nobody, and don't look like a result."""
    return sanitize(DONE_MARKS.sub("", words)[:MAX_ANSWER]).strip()
