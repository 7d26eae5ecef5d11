"""A run's event log, and the one message that shows where it stands."""

from collections.abc import Sequence
from typing import Any

import structlog
from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

import prompts
from bot.domain.problems import Problem
from bot.store import outbox
from bot.store.tables import Event, Run

log = structlog.get_logger()

# In the log, but no stage of the run.
ASIDES = ("remark", "tool")
GATES_READY = "environment.ready"
# A run asks these again and again, and building a query costs more than running it.
_EVENTS = select(Event).where(Event.run_id == bindparam("run"))
_OF_KIND = _EVENTS.where(Event.kind == bindparam("kind")).order_by(Event.id)
_STAGES = _EVENTS.where(Event.kind.not_in(ASIDES), Event.facts["aside"].as_boolean().is_(None))
_LAST_STAGE = _STAGES.order_by(Event.id.desc()).limit(1)


def note(session: Session, run: Run, kind: str, /, **facts: Any) -> None:
    """Record the stage that a run has reached. `kind` names a text in `prompts/chat/stages.toml`."""
    last = stage_of(session, run.id)
    if last and (last.kind, last.facts) == (kind, facts):
        return
    session.add(event := Event(run_id=run.id, kind=kind, facts=facts))
    log.info(kind, task=run.task.name, run=run.id)
    language = run.request.language
    text = prompts.say(
        "results.progress", language, task=run.task, kind=kind, facts=facts, stage=describe(event, language)
    )
    outbox.revise(session, f"progress:{run.id}", outbox.place_of(run), text, task=run.task)


def aside(session: Session, run_id: int, kind: str, /, **facts: Any) -> None:
    """Add an event to the log that leaves the run's stage as it is."""
    session.add(Event(run_id=run_id, kind=kind, facts=facts | {"aside": True}))


def remark(session: Session, run_id: int, code: str, /, **facts: Any) -> None:
    """Record something that the result should mention although it stops nothing."""
    if (problem := Problem(code=code, facts=facts)) not in remarks(session, run_id):
        session.add(Event(run_id=run_id, kind="remark", facts=problem.model_dump()))


def remarks(session: Session, run_id: int) -> list[Problem]:
    """List a run's remarks, with only the latest of each code."""
    found = session.scalars(_OF_KIND, {"run": run_id, "kind": "remark"})
    return list({event.facts["code"]: Problem.model_validate(event.facts) for event in found}.values())


def extra_seconds(session: Session, run_id: int) -> float:
    """Give the time that a run may take beyond `limits.minutes`, for set-up and a slow suite."""
    events = session.scalars(_OF_KIND, {"run": run_id, "kind": GATES_READY})
    return max((event.facts["extra_seconds"] for event in events), default=0)


def stage_of(session: Session, run_id: int) -> Event | None:
    return session.scalar(_LAST_STAGE, {"run": run_id})


def events_of(session: Session, run_id: int, after: int = 0) -> Sequence[Event]:
    return session.scalars(
        select(Event).where(Event.run_id == run_id, Event.id > after).order_by(Event.id)
    ).all()


def describe(event: Event, language: str) -> str:
    if event.kind == "remark":
        return Problem.model_validate(event.facts).text(language)
    return prompts.say(f"stages.{event.kind}", language, **event.facts)
