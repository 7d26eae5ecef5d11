"""A run and its steps as JSON. A large value is shown as a labelled preview that says how to get it all."""

from typing import Any

from sqlalchemy.orm import Session

from bot.config.logs import redacted
from bot.domain.outcome import Outcome
from bot.features.loops.bindings import as_text
from bot.features.loops.running.records import latest_steps, repos_touched, shown_cost
from bot.features.loops.running.tables import LoopRun, Step, StepState
from bot.runtime.operation import Receipt
from bot.store.tables import Run, State
from bot.store.tasks import runs_of

MAX_INLINE = 8000
PREVIEW = 2000
STATES = {Outcome.SUCCEEDED: "succeeded", Outcome.ABORTED: "cancelled"}


def run_row(session: Session, loop_run: LoopRun) -> Receipt:
    runs = runs_of(session, loop_run.task_id)
    run = runs[-1]
    return {
        "run": run.task.name,
        "slug": loop_run.slug,
        "version": loop_run.version,
        "state": STATES.get(run.result.outcome, "failed") if run.result else run.state,
        "outcome": run.outcome,
        "error": run.result.problem.text(run.request.language) if run.result and run.result.problem else None,
        "repos": repos_touched(session, loop_run.task_id),
        "startedBy": loop_run.starter.name,
        "startedAt": runs[0].created_at,
        "endedAt": run.ended_at,
        "activeSeconds": round(sum(each.active_seconds for each in runs), 2),
        "costUsd": shown_cost(session, runs),
    }


def run_receipt(session: Session, loop_run: LoopRun) -> Receipt:
    run, steps = runs_of(session, loop_run.task_id)[-1], latest_steps(session, loop_run.task_id)
    rows = [step_row(session, loop_run, step) for step in steps]
    receipt = run_row(session, loop_run) | {"nodes": rows, "waitingFor": None, "output": None}
    if run.state == State.WAITING:
        receipt["waitingFor"] = rows[-1]
    if run.outcome == Outcome.SUCCEEDED:
        receipt |= _shown("output", value_of(loop_run, steps[-1]), {"run": run.task.name})
    return receipt


def step_row(session: Session, loop_run: LoopRun, step: Step) -> Receipt:
    run = session.get_one(Run, step.run_id)
    state, error = step.state, step.error
    if state in (StepState.RUNNING, StepState.WAITING) and run.result and run.result.problem:
        state, error = StepState.FAILED, run.result.problem.text(run.request.language)
    where = {"run": run.task.name, "step": step.number}
    return {
        "step": step.number,
        "node": step.node,
        "kind": loop_run.definition.node(step.node).kind,
        "iteration": step.iteration,
        "state": state,
        "port": step.port,
        "error": error,
        "startedAt": step.began_at,
        "endedAt": step.ended_at,
        "dueAt": step.due_at,
        **_shown("output", value_of(loop_run, step), where),
        **_shown("details", step.details, where | {"part": "details"}),
    }


def value_of(loop_run: LoopRun, step: Step) -> Any:
    kind = loop_run.definition.node(step.node).kind
    if kind == "input":
        return loop_run.inputs
    return step.output["value"] if kind == "return" and step.output else step.output


def _shown(name: str, value: Any, reference: Receipt) -> Receipt:
    value = redacted(value)
    if len(text := as_text(value)) <= MAX_INLINE:
        return {name: value}
    whole = {"operation": "output", **reference}
    return {name: {"truncated": True, "preview": text[:PREVIEW], "characters": len(text), "whole": whole}}
