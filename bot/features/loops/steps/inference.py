"""An inference node: one Messages API call through the gateway."""

import json
from typing import Any

import prompts
from bot.agents.answers import Answer
from bot.agents.json_text import ending_json
from bot.agents.roles import Role
from bot.features.loops.bindings import expect
from bot.features.loops.faults import BadValue
from bot.features.loops.graph import InferenceNode, Settings
from bot.features.loops.settings import model_for
from bot.features.loops.steps.visit import Visit, left_to_spend
from bot.runtime.agent import RoleCall
from bot.runtime.ledger import Charge
from bot.runtime.messages import Message, Messages
from bot.runtime.services import Services

ANSWER_TOKENS = 8192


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
        system=visit.text(node.system, "system") if node.system else "",
        fields=node.fields,
    ).strip()
    if not (prompt := visit.text(node.prompt, "prompt")).strip():
        raise BadValue("no_prompt")
    run.services.engine.login.require()
    call = RoleCall(Role(settings.role or "inference", Answer), f"{node.id}-{visit.step.iteration}", prompt)
    charge = Charge(run, call.name, call.role.name, left=left_to_spend)
    with visit.write():
        visit.step.details = {"requested": settings.as_json(), "sent": sent}
    answer = await Messages(sent | ({"system": system} if system else {}), charge).answer(run, call)
    with visit.write():
        visit.step.details = visit.step.details | {"stopReason": answer.stop_reason, "costUsd": answer.usd}
        try:
            visit.step.finish({"text": answer.text, "data": _data(node, answer), "model": sent["model"]})
            return
        except BadValue as error:
            visit.step.details = visit.step.details | {"answer": answer.text}
            fault = error
    raise fault


def _data(node: InferenceNode, answer: Message) -> dict[str, Any]:
    if answer.stop_reason == "refusal":
        raise BadValue("declined")
    if answer.stop_reason == "max_tokens" and node.settings.max_tokens is None:
        raise BadValue("cut_off")
    found = ending_json(answer.text) or {} if node.fields else {}
    # Python reads NaN and Infinity, which JSON doesn't have.
    found = json.loads(json.dumps(found), parse_constant=lambda _: None)
    for name in (name for name in node.fields if name not in found):
        raise BadValue("no_field", name=name)
    return {name: expect(found[name], kind, name, "answer") for name, kind in node.fields.items()}
