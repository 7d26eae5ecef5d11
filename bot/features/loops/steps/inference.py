"""An inference node: one Messages API call through the gateway."""

import asyncio
import contextlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

import prompts
from bot.agents.gateway import Gateway
from bot.agents.json_text import ending_json
from bot.domain.problems import Stop
from bot.features.loops.bindings import BadValue, expect
from bot.features.loops.graph import InferenceNode, Settings
from bot.features.loops.settings import model_for
from bot.features.loops.steps.visit import Charge, Visit
from bot.runtime.calls import WaitNotice
from bot.runtime.services import Services
from bot.workspace.scratch import scratch_folder

ANSWER_TOKENS = 8192
# Seconds before each try. The API also reports an overload inside a stream that has begun.
PAUSES = (0, 1, 5, 20)


@dataclass
class Answer:
    text: str = ""
    stop_reason: str | None = None


def model_of(settings: Settings, services: Services) -> str:
    return model_for(settings, services.config, services.engine.login.models)


def settings_sent(settings: Settings, model: str) -> dict[str, Any]:
    budget = settings.thinking_budget
    thinking = {"type": "enabled", "budget_tokens": budget} if budget else {"type": "disabled"}
    sent = {
        "model": model,
        "max_tokens": settings.max_tokens or ANSWER_TOKENS + (budget or 0),
        "thinking": None if budget is None else thinking,
        "output_config": {"effort": settings.effort} if settings.effort else None,
        "temperature": settings.temperature,
        "top_p": settings.top_p,
        "top_k": settings.top_k,
        "stop_sequences": settings.stop_sequences,
    }
    return {name: value for name, value in sent.items() if value is not None}


async def infer(visit: Visit, node: InferenceNode) -> None:
    run, settings = visit.run, node.settings
    sent = settings_sent(settings, model_of(settings, run.services))
    system = prompts.render(
        "loops/inference.md",
        operator=getattr(run.config.agents, settings.role).prompt if settings.role else "",
        system=visit.text(node.system, "The system prompt") if node.system else "",
        fields=node.fields,
    ).strip()
    if not (prompt := visit.text(node.prompt, "The prompt")).strip():
        raise BadValue("The prompt is empty. Give the run some text for it.")
    body = sent | {"messages": [{"role": "user", "content": prompt}]} | ({"system": system} if system else {})
    run.services.engine.login.require()
    charge = Charge(run, f"{node.id}-{visit.step.iteration}", settings.role or "inference")
    with visit.write():
        visit.step.details = {"requested": settings.as_json(), "sent": sent}
    gateway = run.services.engine.gateway(charge.left, charge.spend)
    gateway.on_wait = WaitNotice(run)
    try:
        answer = await _ask(gateway, body)
    finally:
        charge.spend(gateway.spend)
    with visit.write():
        usd = gateway.spend.usd if gateway.spend.exact else None
        visit.step.details = visit.step.details | {"stopReason": answer.stop_reason, "costUsd": usd}
        try:
            visit.step.finish({"text": answer.text, "data": _data(node, answer), "model": sent["model"]})
            return
        except BadValue as error:
            visit.step.details = visit.step.details | {"answer": answer.text}
            fault = error
    raise fault


def _data(node: InferenceNode, answer: Answer) -> dict[str, Any]:
    if answer.stop_reason == "refusal":
        raise BadValue("The model declined to answer. Reword the prompt.")
    if answer.stop_reason == "max_tokens" and node.settings.max_tokens is None:
        raise BadValue("The answer was cut off. Set maxTokens higher, or ask for less.")
    found = ending_json(answer.text) or {} if node.fields else {}
    # Python reads NaN and Infinity, which JSON doesn't have.
    found = json.loads(json.dumps(found), parse_constant=lambda _: None)
    for name in (name for name in node.fields if name not in found):
        raise BadValue(f"The model's answer has no JSON field {name}. Make the prompt clearer, or resume.")
    return {name: expect(found[name], kind, f"The model's {name}") for name, kind in node.fields.items()}


async def _ask(gateway: Gateway, body: dict[str, Any]) -> Answer:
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


def _read(stream: str) -> Answer:
    answer = Answer()
    for line in (line for line in stream.split("\n") if line.startswith("data:")):
        with contextlib.suppress(ValueError):
            match json.loads(line.removeprefix("data:")):
                case {"delta": {"type": "text_delta", "text": str(text)}}:
                    answer.text += text
                case {"delta": {"stop_reason": str(reason)}}:
                    answer.stop_reason = reason
    return answer
