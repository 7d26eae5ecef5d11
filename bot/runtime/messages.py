"""The agent with no tools: one Messages API call through the gateway."""

import asyncio
import contextlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from bot.agents.gateway import Gateway
from bot.agents.process import Reply
from bot.domain.problems import Stop
from bot.runtime.active import ActiveRun
from bot.runtime.agent import Agent, RoleCall
from bot.runtime.calls import WaitNotice
from bot.runtime.ledger import Charge
from bot.workspace.scratch import scratch_folder

# Seconds before each try. The API also reports an overload inside a stream that has begun.
PAUSES = (0, 1, 5, 20)


class Message(Reply):
    stop_reason: str | None = None
    usd: float | None = None  # None: the price is unknown


@dataclass
class Messages(Agent):
    settings: dict[str, Any]  # the request's body, without its messages
    charge: Charge

    async def answer(self, run: ActiveRun, call: RoleCall) -> Message:
        gateway = run.services.engine.gateway(self.charge.left, self.charge.spend)
        gateway.on_wait = WaitNotice(run)
        body = self.settings | {"messages": [{"role": "user", "content": call.prompt}]}
        try:
            message = await _ask(gateway, body)
        finally:
            self.charge.spend(gateway.spend)
        await self.charge.flush()
        message.usd = gateway.spend.usd if gateway.spend.exact else None
        return message


async def _ask(gateway: Gateway, body: dict[str, Any]) -> Message:
    headers = {"x-api-key": gateway.token, "anthropic-version": "2023-06-01"}
    with scratch_folder() as folder:
        socket = Path(folder, "gateway")
        transport = httpx.AsyncHTTPTransport(uds=str(socket), verify=False)  # plain HTTP: load no CAs
        async with gateway.serve(socket), httpx.AsyncClient(transport=transport, headers=headers) as client:
            for pause in PAUSES:
                await asyncio.sleep(pause)
                reply = await _post(client, body)
                if problem := gateway.problem:
                    raise Stop(problem.code, **problem.facts)
                if not reply.is_success:
                    break
                if (answer := _read(reply.text)).stop_reason:
                    return answer
    raise Stop("engine_failed", detail=reply.text[-2000:])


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
                case {"delta": {"stop_reason": str(reason)}}:
                    answer.stop_reason = reason
    return answer
