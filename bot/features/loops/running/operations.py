"""The operations on runs. A run is named by its task, as T12."""

import json
import time

from pydantic.alias_generators import to_camel
from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.config.logs import redacted
from bot.domain.chat import bare_uid
from bot.domain.kinds import Cause
from bot.domain.outcome import Outcome
from bot.domain.problems import Stop
from bot.domain.request import Request
from bot.features.loops.bindings import as_text
from bot.features.loops.running.inputs import Change, History, OneRun, Output, Review, Stage, Start
from bot.features.loops.running.receipts import run_receipt, run_row, step_row, value_of
from bot.features.loops.running.records import latest_steps, repos_touched
from bot.features.loops.running.starting import choose_worker, start_loop, start_task
from bot.features.loops.running.tables import LoopRun, Step, StepState
from bot.features.loops.running.uploads import inputs_for, upload
from bot.features.loops.tables import read_page
from bot.features.loops.versions import find_loop, require_in_use, require_valid, runnable
from bot.runtime.operation import Actor, Operation, Receipt, Refusal
from bot.runtime.presence import pool_of
from bot.runtime.summary import summary_json
from bot.runtime.visibility import may_review, may_see, may_steer
from bot.runtime.worker import Worker
from bot.store.states import wake_run
from bot.store.tables import Run, State, Task
from bot.store.tasks import cancel_task, open_run, runs_of
from bot.store.waits import APPROVED, answer_wait, is_outdated, open_wait


def run_published(worker: Worker, session: Session, actor: Actor, given: Start) -> Receipt:
    return _start(worker, session, actor, given, draft=False)


def run_draft(worker: Worker, session: Session, actor: Actor, given: Start) -> Receipt:
    return _start(worker, session, actor, given, draft=True)


def status(worker: Worker, session: Session, actor: Actor, given: OneRun) -> Receipt:
    return run_receipt(session, _find_run(worker, session, actor, given.run)[1])


def resume(worker: Worker, session: Session, actor: Actor, given: OneRun) -> Receipt:
    task, loop_run = _find_run(worker, session, actor, given.run)
    if not may_steer(worker.rights, actor.asker, task):
        raise Refusal("forbidden", f"Ask {loop_run.starter.name} or an operator to resume {task.name}.")
    if task.erased_at:
        raise Refusal("unavailable", f"{task.name} was erased. Start a new run.")
    last = runs_of(session, task.id)[-1]
    if _is_stranded(worker, session, last):
        wake_run(last, choose_worker(worker))
        return run_receipt(session, loop_run)
    if last.outcome in (None, Outcome.SUCCEEDED):
        raise Refusal(
            "conflict", f"{task.name} has not failed or been cancelled. `status` shows where it is."
        )
    request, cap = _request(actor, ""), worker.config.budget.per_request
    open_run(session, task, request, cause=Cause.RETRY, cap=cap, worker=choose_worker(worker))
    return run_receipt(session, loop_run)


def _is_stranded(worker: Worker, session: Session, run: Run) -> bool:
    """It waits for a time or a task, and whatever would have woken it has gone."""
    if run.state != State.WAITING or open_wait(session, run.id):
        return False
    return (pool := pool_of(run.worker)) != worker.pool and not worker.presence.is_alive(pool)


def cancel(worker: Worker, session: Session, actor: Actor, given: OneRun) -> Receipt:
    task, loop_run = _find_run(worker, session, actor, given.run)
    cancel_task(session, worker.config, task.id, actor.asker.name)
    return run_receipt(session, loop_run)


def review(worker: Worker, session: Session, actor: Actor, given: Review) -> Receipt:
    task, loop_run = _find_run(worker, session, actor, given.run)
    if not (actor.person and may_review(session, worker.rights, actor.asker, task)):
        raise Refusal("forbidden", "Only a signed-in person who may approve can review. Ask an operator.")
    run = runs_of(session, task.id)[-1]
    if not (wait := open_wait(session, run.id)):
        raise Refusal("conflict", f"{task.name} waits for no review. `status` shows where it is.")
    if given.step not in (None, number := int(wait.subject)):
        raise Refusal("conflict", f"{task.name} waits at step {number} now. Read that one with `status`.")
    if is_outdated(session, wait, actor.sent_at, actor.quoted_id):
        raise Refusal(
            "conflict", f"That was about an earlier review. Read {task.name}'s latest with `status`."
        )
    approved = given.decision == "approve"
    answer = APPROVED if approved else "rejected"
    output = {"approved": approved, "by": actor.asker.name, "comment": given.comment}
    session.get_one(Step, (task.id, number)).finish(output, answer)
    answer_wait(session, run, wait, answer, actor.asker.uid)
    run.worker = choose_worker(worker)
    return run_receipt(session, loop_run)


def history(worker: Worker, session: Session, actor: Actor, given: History) -> Receipt:
    if given.run:
        task, loop_run = _find_run(worker, session, actor, given.run)
        steps = select(Step).where(Step.task_id == task.id).order_by(Step.number)
        found, following = read_page(session, steps, given.offset, given.limit)
        name, rows = "steps", [step_row(session, loop_run, step) for step in found]
        repos = repos_touched(session, task.id)
    else:
        runs = select(LoopRun).join(Task).order_by(Task.id.desc())
        if given.slug:
            runs = runs.where(LoopRun.slug == given.slug)
        if not worker.rights.is_operator(actor.asker):
            runs = runs.where(Task.requester == bare_uid(actor.asker.uid))
        started, following = read_page(session, runs, given.offset, given.limit)
        name, rows = "runs", [run_row(session, each) for each in started]
        repos = sorted({repo for row in rows for repo in row["repos"]})
    return {name: rows, "repos": repos, "nextOffset": following}


def output(worker: Worker, session: Session, actor: Actor, given: Output) -> Receipt:
    task, loop_run = _find_run(worker, session, actor, given.run)
    if given.step is not None:
        step = session.get(Step, (task.id, given.step))
    else:
        returns = [node.id for node in loop_run.definition.nodes if node.kind == "return"]
        wanted = [given.node] if given.node else returns
        step = next((each for each in latest_steps(session, task.id) if each.node in wanted), None)
    if not step or (given.part == "output" and step.state != StepState.DONE):
        raise Refusal("not_found", f"{task.name} has no such output so far. `history` shows its steps.")
    value = step.details if given.part == "details" else value_of(loop_run, step)
    text, end = as_text(redacted(value)), given.offset + given.limit
    return {
        "run": task.name,
        "repos": repos_touched(session, task.id),
        "node": step.node,
        "step": step.number,
        "format": "text" if isinstance(value, str) else "json",
        "text": text[given.offset : end],
        "characters": len(text),
        "nextOffset": end if end < len(text) else None,
    }


def request_change(worker: Worker, session: Session, actor: Actor, given: Change) -> Receipt:
    request, cap = _request(actor, given.text), worker.config.budget.per_request
    try:
        run = start_task(worker, session, request, kind="change", repo=given.repo, cap=cap)
    except Stop as stop:
        raise Refusal("invalid", stop.problem.text(actor.language)) from None
    return read_run(worker, session, actor, OneRun(run=run.task.name))


def read_run(worker: Worker, session: Session, actor: Actor, given: OneRun) -> Receipt:
    task = _find_task(worker, session, actor, given.run)
    if loop_run := session.get(LoopRun, task.id):
        return run_receipt(session, loop_run)
    summary = summary_json(session, runs_of(session, task.id)[-1])
    return {"run": summary.pop("id")} | {to_camel(name): value for name, value in summary.items()}


def _start(worker: Worker, session: Session, actor: Actor, given: Start, *, draft: bool) -> Receipt:
    key = given.request_id and f"{bare_uid(actor.asker.uid)} {given.request_id}"
    if key and (earlier := session.scalar(select(LoopRun).where(LoopRun.request_key == key))):
        if not _asks_the_same(session, actor, earlier, given, draft):
            message = f"This request id started T{earlier.task_id} with other inputs. Use a new id."
            raise Refusal("conflict", message, {"run": f"T{earlier.task_id}"})
        return run_receipt(session, earlier) | {"repeated": True}
    loop = find_loop(session, given.slug)
    if draft:
        require_in_use(loop)
        require_valid(worker, actor, loop.draft)
    version = None if draft else runnable(session, loop)
    definition = version.definition if version else loop.draft
    run = start_loop(
        worker,
        session,
        actor.asker,
        actor.language,
        slug=loop.slug,
        version=version.number if version else None,
        definition=definition,
        inputs=inputs_for(session, actor, definition, given),
        request_key=key,
    )
    return run_receipt(session, session.get_one(LoopRun, run.task_id)) | {"repeated": False}


def _asks_the_same(session: Session, actor: Actor, earlier: LoopRun, given: Start, draft: bool) -> bool:
    if (earlier.slug, earlier.version is None) != (given.slug, draft):
        return False
    inputs = inputs_for(session, actor, earlier.definition, given)
    # As JSON, in which true is not 1.
    return json.dumps(inputs, sort_keys=True) == json.dumps(earlier.inputs, sort_keys=True)


def _request(actor: Actor, text: str) -> Request:
    return Request(asker=actor.asker, text=text, language=actor.language, sent_at=time.time())


def _find_task(worker: Worker, session: Session, actor: Actor, name: str) -> Task:
    task = session.get(Task, int(name.lstrip("Tt")))
    if not (task and may_see(session, worker.rights, actor.asker, task)):
        raise Refusal("not_found", f"There is no run {name} that you may see. `history` lists yours.")
    return task


def _find_run(worker: Worker, session: Session, actor: Actor, name: str) -> tuple[Task, LoopRun]:
    task = _find_task(worker, session, actor, name)
    if not (loop_run := session.get(LoopRun, task.id)):
        raise Refusal("not_found", f"{task.name} is no run of a loop. `read_run` reads any task.")
    return task, loop_run


RUN_OPERATIONS = (
    Operation(
        "run", "Start a run of a loop's published version.", Start, "run", run_published, starts_run=True
    ),
    Operation(
        "test",
        "Start a run of a loop's draft. Its actions are real.",
        Start,
        "write",
        run_draft,
        starts_run=True,
    ),
    Operation("status", "Show where a run is, and each node's latest output.", OneRun, "read", status),
    Operation(
        "resume",
        "Go on with a failed, cancelled or stranded run from where it stopped.",
        OneRun,
        "run",
        resume,
        starts_run=True,
    ),
    Operation("cancel", "Stop a run and the task that it waits for.", OneRun, "run", cancel),
    Operation("review", "Approve or reject at a review node. Only a person can.", Review, "person", review),
    Operation("history", "List runs, or every step of one run, in pages.", History, "read", history),
    Operation("output", "Read the whole output of a run or a node, in pages.", Output, "read", output),
    # The pieces must keep their length, so an upload is masked when a run takes it.
    Operation(
        "upload",
        "Stage a large input for a run, whole or in pieces.",
        Stage,
        "run",
        upload,
        masks_input=False,
    ),
    Operation(
        "request_change", "Request a change to a repo.", Change, "run", request_change, starts_run=True
    ),
    Operation("read_run", "Read the state and result of any task.", OneRun, "read", read_run),
)
