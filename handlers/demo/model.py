"""A scripted model that speaks the Messages API on loopback, for the demo and the tests."""

import asyncio
import contextlib
import json
import re
import uuid
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from aiohttp import web

from handlers.demo.loopback import serve_on_loopback

Json = dict[str, Any]
ERRORS = {401: "authentication_error", 429: "rate_limit_error", 529: "overloaded_error"}


@dataclass(frozen=True)
class Step:
    """One reply."""

    text: str = ""
    tools: list[tuple[str, Json]] = field(default_factory=list)
    tokens: tuple[int, int] | None = (2000, 200)  # None: it reports no usage, like some relays
    model: str | None = None  # a relay may answer with another model than the one asked for
    breaks: Literal["overload", "stall"] | None = None  # after the stream's first event
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    stop_reason: str | None = None
    repeat: bool = False
    before: Callable[[], Awaitable[object]] | None = None


def write(path: str, content: str) -> Step:
    return Step(tools=[("Write", {"file_path": path, "content": content})])


def read(path: str) -> Step:
    return Step(tools=[("Read", {"file_path": path})])


def edit(path: str, old: str, new: str) -> Step:
    return Step(tools=[("Edit", {"file_path": path, "old_string": old, "new_string": new})])


def bash(command: str) -> Step:
    return Step(tools=[("Bash", {"command": command})])


def answer(summary: str, **fields: Any) -> Step:
    return Step(tools=[("StructuredOutput", {"summary": summary, **fields})])


def planned(goal: str, **fields: Any) -> Step:
    """A planner's answer."""
    return answer(goal, **{"decision": "proceed", "risk": "none", **fields})


def reviewed(summary: str, decision: str = "pass", **fields: Any) -> Step:
    """A reviewer's answer about the bot's own change."""
    return answer(summary, decision=decision, **fields)


def dispatched(tool: str, /, **values: Any) -> Step:
    """The dispatcher's choice of a tool."""
    return Step(tools=[(tool, values)], tokens=(1500, 40))


@dataclass(frozen=True)
class ModelRequest:
    """One request to the model."""

    body: Json
    headers: dict[str, str]

    @property
    def text(self) -> str:
        """All that the conversation holds, tool results too."""
        return "\n".join(_strings(self.body.get("messages")))

    @property
    def role(self) -> str | None:
        found = re.search(r"You are the (\w+)(?: agent)? of octo-code", self.text)
        return found[1] if found else None

    @property
    def tools(self) -> set[str]:
        return {tool["name"] for tool in self.body.get("tools", [])}


@dataclass
class ScriptedModel:
    key: str = "dummy"
    url: str = ""
    requests: list[ModelRequest] = field(default_factory=list)
    # What a role says when no script is left for it.
    default_replies: dict[str | None, Step | Callable[[ModelRequest], Step]] = field(default_factory=dict)
    _scripts: list[tuple[str | None, str, deque[Step]]] = field(default_factory=list)

    def script(self, *steps: Step, role: str | None = "coder", when: str = "") -> None:
        """Replies for conversations of `role` that contain `when`. Earlier scripts are used up first."""
        self._scripts.append((role, when, deque(steps)))

    @contextlib.asynccontextmanager
    async def serve(self) -> AsyncIterator["ScriptedModel"]:
        app = web.Application(client_max_size=64 * 2**20)
        app.router.add_post("/v1/messages", self._reply)
        app.router.add_post("/v1/messages/count_tokens", self._count)
        async with serve_on_loopback(app, handler_cancellation=True, shutdown_timeout=0.1) as self.url:
            yield self

    async def _count(self, request: web.Request) -> web.Response:
        refusal = self._refusal(request)
        return web.json_response({"input_tokens": 1}) if refusal is None else refusal

    async def _reply(self, request: web.Request) -> web.StreamResponse:
        if (refusal := self._refusal(request)) is not None:
            return refusal
        received = ModelRequest(await request.json(), {k.lower(): v for k, v in request.headers.items()})
        self.requests.append(received)
        step = self._next_step(received)
        if step.before:
            await step.before()
        if step.status != 200:
            return _error(step)
        message = _message(step, step.model or received.body["model"])
        if not received.body.get("stream"):
            return web.json_response(message)
        events = list(_stream(message))
        if step.breaks:
            events[1:] = [_error_body(529, "Overloaded")] if step.breaks == "overload" else []
        text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        reply = web.StreamResponse(headers={"content-type": "text/event-stream"})
        with contextlib.suppress(ConnectionError):
            await reply.prepare(request)
            await reply.write(text.encode())
        if step.breaks == "stall":
            await asyncio.Event().wait()
        return reply

    def _refusal(self, request: web.Request) -> web.Response | None:
        known = request.headers.get("x-api-key") == self.key
        return None if known else _error(Step("invalid x-api-key", status=401))

    def _next_step(self, request: ModelRequest) -> Step:
        for role, when, steps in self._scripts:
            if steps and role == request.role and when in request.text:
                return steps[0] if steps[0].repeat else steps.popleft()
        default = self.default_replies.get(request.role) or Step(
            f"the script has no more steps for the {request.role}", status=404
        )
        return default(request) if callable(default) else default


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _error(step: Step) -> web.Response:
    return web.json_response(_error_body(step.status, step.text), status=step.status, headers=step.headers)


def _error_body(status: int, message: str) -> Json:
    return {"type": "error", "error": {"type": ERRORS.get(status, "api_error"), "message": message}}


def _message(step: Step, model: str) -> Json:
    said: list[Json] = [{"type": "text", "text": step.text}] if step.text else []
    calls = [
        {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": given}
        for name, given in step.tools
    ]
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": said + calls,
        "stop_reason": step.stop_reason or ("tool_use" if calls else "end_turn"),
        "usage": {"input_tokens": step.tokens[0], "output_tokens": step.tokens[1]} if step.tokens else {},
    }


def _stream(message: Json) -> Iterator[Json]:
    usage = message["usage"]
    # As with the real API, the output count is final only at the end.
    opening = {"content": [], "stop_reason": None, "usage": usage and usage | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | opening}
    for index, block in enumerate(message["content"]):
        if "text" in block:
            start, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            start = block | {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": usage}
    yield {"type": "message_stop"}
