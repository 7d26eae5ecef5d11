"""The agent with no tools of its own: one Messages API call through the gateway."""

import asyncio
import contextlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
from pydantic import BaseModel, Field

from bot.agents.cost import total
from bot.agents.gateway import Gateway
from bot.agents.process import Engine, Reply
from bot.domain.problems import Stop
from bot.runtime.active import ActiveRun
from bot.runtime.agent import Agent, RoleCall
from bot.runtime.calls import WaitNotice
from bot.runtime.ledger import LedgerEntry
from bot.workspace.scratch import scratch_folder

# Seconds before each try. The API also reports an overload inside a stream that has begun.
PAUSES = (0, 1, 5, 20)

OnWait = Callable[[float | None], None]


class ToolCall(BaseModel):
    name: str
    input_json: str = ""  # as the model wrote it, so it may be cut off or no JSON at all


class Message(Reply):
    tool_calls: list[ToolCall] = Field(default_factory=list)
    stop_reason: str | None = None
    usd: float | None = None  # None: the price is unknown


@dataclass
class Messages(Agent):
    settings: dict[str, Any]  # the request's body, without its messages
    entry: LedgerEntry

    async def answer(self, run: ActiveRun, call: RoleCall) -> Message:
        body = self.settings | {"messages": [{"role": "user", "content": call.prompt}]}
        return await send_message(run.services.engine, self.entry, body, on_wait=WaitNotice(run))


async def send_message(
    engine: Engine,
    entry: LedgerEntry,
    body: dict[str, Any],
    *,
    on_wait: OnWait | None,
) -> Message:
    """Make the call and add its cost to the entry. Without `on_wait`, an overload is not waited out."""
    before = entry.spent
    gateway = engine.gateway(entry.left - before.usd, lambda spend: entry.spend(total([before, spend])))
    gateway.waits = on_wait is not None
    gateway.on_wait = on_wait or gateway.on_wait
    try:
        message = await _ask(gateway, body)
    finally:
        entry.spend(total([before, gateway.spend]))
    await entry.flush()
    message.usd = gateway.spend.usd if gateway.spend.exact else None
    return message


async def _ask(gateway: Gateway, body: dict[str, Any]) -> Message:
    headers = {"x-api-key": gateway.token, "anthropic-version": "2023-06-01"}
    with scratch_folder() as folder:
        socket = Path(folder, "gateway")
        transport = httpx.AsyncHTTPTransport(uds=str(socket), verify=False)  # plain HTTP: load no CAs
        async with gateway.serve(socket), httpx.AsyncClient(transport=transport, headers=headers) as client:
            for pause in PAUSES if gateway.waits else PAUSES[:1]:
                await asyncio.sleep(pause)
                reply = await _post(client, body)
                if problem := gateway.problem:
                    raise Stop(problem.code, **problem.facts)
                if not reply.is_success:
                    raise Stop("engine_failed", detail=reply.text[-2000:], status=reply.status_code)
                if (answer := _read(reply.text)).stop_reason:
                    return answer
    raise Stop("engine_failed" if gateway.waits else "model_unreachable", detail=reply.text[-2000:])


async def _post(client: httpx.AsyncClient, body: dict[str, Any]) -> httpx.Response:
    try:
        # Streamed, so that a long answer can't time out and one cut short is still counted.
        # The gateway has the time limits.
        return await client.post("http://localhost/v1/messages", json=body | {"stream": True}, timeout=None)
    except httpx.HTTPError as error:
        raise Stop("model_unreachable", detail=type(error).__name__) from None


def _read(stream: str) -> Message:
    answer = Message()
    for line in (line for line in stream.split("\n") if line.startswith("data:")):
        with contextlib.suppress(ValueError):
            match json.loads(line.removeprefix("data:")):
                case {"delta": {"type": "text_delta", "text": str(text)}}:
                    answer.text += text
                case {"content_block": {"type": "tool_use", "name": str(name)}}:
                    answer.tool_calls.append(ToolCall(name=name))
                case {"delta": {"partial_json": str(part)}} if answer.tool_calls:
                    answer.tool_calls[-1].input_json += part
                case {"delta": {"stop_reason": str(reason)}}:
                    answer.stop_reason = reason
    return answer
