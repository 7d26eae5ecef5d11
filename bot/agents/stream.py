"""Claude Code's stream-json output, read without I/O."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field

MAX_LINE = 64 * 2**20
ANSWER_TOOL = "StructuredOutput"
SUBJECTS = ("file_path", "command", "pattern", "summary")


class ModelUsage(BaseModel):
    usd: float = Field(0, alias="costUSD", ge=0, allow_inf_nan=False)
    input: int = Field(0, alias="inputTokens")
    output: int = Field(0, alias="outputTokens")
    cache_read: int = Field(0, alias="cacheReadInputTokens")
    cache_write: int = Field(0, alias="cacheCreationInputTokens")

    @property
    def tokens(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write


class Denial(BaseModel):
    tool_name: str = ""
    tool_input: dict[str, Any] = {}


class Ending(BaseModel):
    """The `result` event. An API error has the subtype "success", so `is_error` decides."""

    is_error: bool = False
    subtype: str = ""
    terminal_reason: str | None = None
    stop_reason: str | None = None
    permission_denials: list[Denial] = []
    api_error_status: int | None = None
    result: str | None = None
    errors: list[str] = []
    structured_output: Any = None
    total_cost_usd: float = Field(0, ge=0, allow_inf_nan=False)
    model_usage_since_last_result: dict[str, ModelUsage] | None = None

    @property
    def text(self) -> str:
        return self.result or "; ".join(self.errors)


class EventReader:
    """Turns chunks into events. A line that is no JSON object, or longer than MAX_LINE, is skipped."""

    def __init__(self) -> None:
        self._line = bytearray()

    def feed(self, chunk: bytes) -> Iterator[dict[str, Any]]:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            line, self._line = self._line + end, bytearray()
            with contextlib.suppress(ValueError, RecursionError):
                if isinstance(event := json.loads(line), dict):
                    yield event
        if len(self._line) < MAX_LINE:
            self._line += rest


def tools_used(event: dict[str, Any]) -> list[tuple[str, str]]:
    """Each tool that an event calls, with the file, command or summary that it is given."""
    match event:
        case {"type": "assistant", "message": {"content": list(blocks)}}:
            return [call for block in blocks if (call := _tool_call(block))]
    return []


def running_commands(before: frozenset[str], event: dict[str, Any]) -> frozenset[str]:
    """The ids of the shell commands that have been called and have no result yet, after an event."""
    running = set(before)
    match event:
        case {"message": {"content": list(blocks)}}:
            for block in blocks:
                match block:
                    case {"type": "tool_use", "name": "Bash", "id": str(started)}:
                        running.add(started)
                    case {"type": "tool_result", "tool_use_id": str(ended)}:
                        running.discard(ended)
    return frozenset(running)


def subject_of(given: dict[str, Any]) -> str:
    return next((str(given[key]) for key in SUBJECTS if given.get(key)), "")


def _tool_call(block: Any) -> tuple[str, str] | None:
    match block:
        case {"type": "tool_use", "name": str(name), "input": dict(given)}:
            return name, subject_of(given)
    return None
