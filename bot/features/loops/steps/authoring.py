"""Making a loop from a request: the engine drafts it, and the bot saves it as any agent would."""

import json
import uuid
from typing import Any

from pydantic import ValidationError

import prompts
from bot.agents.process import Call
from bot.domain.outcome import Outcome, Result
from bot.domain.problems import Stop
from bot.features.loops.conflicts import conflicts
from bot.features.loops.graph import Definition, Shape, Slug
from bot.features.loops.operations import execute
from bot.features.loops.steps.visit import left_to_spend
from bot.features.loops.validation import validate
from bot.forges import sanitize
from bot.runtime.active import ActiveRun
from bot.runtime.calls import WaitNotice, check_engine, finished_reply, raise_problem
from bot.runtime.ledger import Charge
from bot.runtime.operation import Actor, Refusal
from bot.store import tables
from bot.workspace.proxy import Network
from bot.workspace.sandbox import SandboxSpec

MAX_DRAFTS = 3
MAX_FAULTS = 20
MAX_SUMMARY = 1000
TURNS = 5


class Draft(Shape):
    slug: Slug
    summary: str
    """What the loop does, in a sentence or two, in the language of the request."""
    draft: bool = False
    """True only if the request asks for a draft, or for the loop not to be enabled."""
    definition: dict[str, Any]
    """In the schema that the prompt gives."""


async def author(run: ActiveRun) -> Result:
    await check_engine(run)
    await run.services.sandbox.check()
    actor = Actor(run.row.request.asker, person=False, language=run.row.request.language)
    with run.write() as session:
        if saved := session.get(tables.KeyValue, f"authored:{run.id}"):
            return Result.model_validate(saved.facts)
        offered = execute(run.worker, session, actor, "capabilities", {})
    asks, answer, faults = [each.request.text for each in run.instructions()], None, list[str]()
    for number in range(1, MAX_DRAFTS + 1):
        run.note("looping.drafting", number=number)
        prompt = prompts.render(
            "loops/author.md",
            asks=asks,
            offered={name: json.dumps(offered[name]) for name in ("definition", "actions", "repos")},
            nodes=offered["nodes"],
            earlier=json.dumps(answer, ensure_ascii=False),
            faults=faults,
        )
        answer = await _consult(run, f"author-{number}", prompt)
        try:
            return _save(run, actor, Draft.model_validate(answer))
        except ValidationError as error:
            faults = [f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()]
        except Refusal as refusal:
            faults = refusal.details.get("all") or [refusal.message]
        faults = faults[:MAX_FAULTS]
    raise Stop("looping.not_authored", drafts=MAX_DRAFTS, fault=sanitize(faults[0][:MAX_SUMMARY]))


def _save(run: ActiveRun, actor: Actor, draft: Draft) -> Result:
    definition = Definition.model_validate(draft.definition)
    if faults := validate(definition) or conflicts(definition, run.worker, actor.asker):
        raise Refusal("invalid", faults[0].text(), {"all": [fault.text() for fault in faults]})
    summary = prompts.say(
        "looping.made",
        actor.language,
        slug=draft.slug,
        summary=sanitize(draft.summary[:MAX_SUMMARY]),
        draft=draft.draft,
        schedule=definition.schedule,
        terminal=actor.asker.via == "terminal",
    )
    result = Result(outcome=Outcome.SUCCEEDED, shape="looping.authored", summary=summary)
    with run.write() as session:
        execute(run.worker, session, actor, "create", draft.model_dump(exclude={"summary"}))
        session.add(tables.KeyValue(name=f"authored:{run.id}", facts=result.model_dump(mode="json")))
    return result


async def _consult(run: ActiveRun, name: str, prompt: str) -> Any:
    """The engine gets no tools, no network and an empty folder."""
    reply = finished_reply(run, name)
    if reply is None:
        folder, charge = run.worker.run_folder(run.row), Charge(run, name, "author", left=left_to_spend)
        spec = SandboxSpec(folder / "tree", folder / "home", Network(allowed=[]), writable=False)
        for path in (spec.tree, spec.home):
            path.mkdir(parents=True, exist_ok=True)
        schema = Draft.model_json_schema()
        call = Call(
            prompt,
            str(uuid.uuid4()),
            charge.left,
            schema=schema,
            turns=TURNS,
            on_spend=charge.spend,
            on_wait=WaitNotice(run),
        )
        reply = await run.services.engine.call(call, spec)
        await charge.flush()
        with run.write() as session:
            charge.close(session, reply)
    raise_problem(reply)
    return reply.answer
