"""Running a loop's graph, one node a step. Where it stands is read from the stored steps alone."""

import asyncio
import time
from collections.abc import Sequence

from bot.change.preflight import no_access
from bot.config.logs import redact, redacted
from bot.domain.outcome import Outcome, Result
from bot.domain.problems import Problem, Stop
from bot.features.loops import graph
from bot.features.loops.bindings import Scope, as_text, holds, resolve
from bot.features.loops.faults import BadValue
from bot.features.loops.paths import back_edges
from bot.features.loops.running.receipts import value_of
from bot.features.loops.running.records import latest_steps
from bot.features.loops.running.tables import LOOP_REVIEW, LoopRun, Step, StepState
from bot.features.loops.settings import unsupported
from bot.features.loops.steps.actions import RESUMED, act
from bot.features.loops.steps.inference import infer, model_of
from bot.features.loops.steps.visit import Visit
from bot.forges import sanitize
from bot.runtime.active import ActiveRun
from bot.store.waits import Waiting

MAX_SHOWN = 1500
MAX_REVIEWED = 3000
TIMED_OUT = "looping.timed_out"


async def check_loop(run: ActiveRun) -> None:
    """The loop's preflight: no node is paid for if a later one's settings would be refused."""
    with run.db.read() as session:
        loop_run = session.get_one(LoopRun, run.task.id)
    if not (await run.worker.rights_now(loop_run.starter)).may_talk(loop_run.starter):
        raise no_access(loop_run.starter)
    calls = [node for node in loop_run.definition.nodes if isinstance(node, graph.InferenceNode)]
    for node in calls:
        for reason in unsupported(node.settings, model_of(node.settings, run.services)):
            raise Stop(
                "looping.unsupported", node=node.id, reason=sanitize(reason.text(run.row.request.language))
            )
    if calls:
        run.services.engine.login.require()


async def advance(run: ActiveRun) -> Result | Waiting | None:
    """Carry out the next node. None: there is more to do."""
    with run.db.read() as session:
        loop_run, steps = session.get_one(LoopRun, run.task.id), latest_steps(session, run.task.id)
    if steps and steps[-1].state == StepState.DONE and not loop_run.definition.node(steps[-1].node).ports:
        return _returned(as_text(redacted(value_of(loop_run, steps[-1]))))
    limit = loop_run.definition.timeout_seconds
    if limit and run.row.active_seconds >= limit:
        return _stopped(Stop(TIMED_OUT, seconds=limit))
    visit, edge = _begin_visit(run, loop_run, steps)
    node = loop_run.definition.node(visit.step.node)
    try:
        async with asyncio.timeout(limit and limit - run.row.active_seconds) as clock:
            return await _run_node(visit, node, edge)
    except TimeoutError:
        if not clock.expired():
            raise
        stop = Stop(TIMED_OUT, seconds=limit)
    except BadValue as error:
        stop = Stop(
            "looping.bad_value", node=node.id, reason=sanitize(error.problem.text(run.row.request.language))
        )
    except Stop as stopped:
        stop = stopped
    with visit.write():
        visit.step.fail(stop.problem.text(run.row.request.language))
    return _stopped(stop)


def _stopped(stop: Stop) -> Result:
    if stop.problem.code != TIMED_OUT:
        raise stop
    return Result(outcome=Outcome.BUDGET, problem=stop.problem)


def _begin_visit(run: ActiveRun, loop_run: LoopRun, steps: Sequence[Step]) -> tuple[Visit, graph.Edge | None]:
    """Begin or resume the visit that is due. Give it with the edge that leads to it."""
    definition, last = loop_run.definition, steps[-1] if steps else None
    with run.write() as session:
        if last and last.state != StepState.DONE:
            step = session.get_one(Step, (last.task_id, last.number))
            if step.state == StepState.FAILED:
                step.details, step.error, step.ended_at = step.details if step.child_id else {}, None, None
            if step.child_id and step.run_id != run.id:
                step.details = step.details | {RESUMED: True}
            step.state, step.run_id = StepState.RUNNING, run.id
        else:
            node = definition.edge(last.node, last.port or "").target if last else definition.start.id
            visits = next((each.iteration for each in steps if each.node == node), 0)
            number = last.number + 1 if last else 1
            step = Step(task_id=run.task.id, number=number, node=node, iteration=visits + 1, run_id=run.id)
            session.add(step)
        done = latest_steps(session, run.task.id, Step.state == StepState.DONE)
    scope: Scope = {each.node: each.output for each in done} | {graph.INPUTS: loop_run.inputs}
    edge = definition.edge(done[-1].node, done[-1].port or "") if done else None
    return Visit(run, loop_run, step.number, step, scope), edge


async def _run_node(visit: Visit, node: graph.AnyNode, edge: graph.Edge | None) -> Waiting | None:
    if isinstance(node, graph.InferenceNode | graph.ActionNode):
        visit.run.note("looping.node", node=node.id, iteration=visit.step.iteration)
    match node:
        case graph.InputNode():
            visit.finish({})
        case graph.InferenceNode():
            await infer(visit, node)
        case graph.ActionNode():
            return await act(visit, node)
        case graph.ConditionNode():
            result = holds(node.test, visit.scope)
            visit.finish({"result": result}, "true" if result else "false")
        case graph.RepeatNode():
            _repeat(visit, node, again=edge in back_edges(visit.loop_run.definition))
        case graph.WaitNode():
            return _pause(visit, node)
        case graph.ReviewNode():
            return _ask_for_review(visit, node)
        case graph.ReturnNode():
            visit.finish({"value": resolve(node.value, visit.scope)})
        case graph.FailNode():
            message = redact(visit.text(node.message, "message"))
            raise Stop("looping.failed", node=node.id, message=sanitize(message[:MAX_SHOWN]))
    return None


def _repeat(visit: Visit, node: graph.RepeatNode, *, again: bool) -> None:
    passes = visit.scope[node.id]["iteration"] if again else 0
    met = bool(again and node.until and holds(node.until, visit.scope))
    if met or passes >= (node.max_iterations or 0):
        visit.finish({"iteration": passes, "exhausted": not met}, "done")
    else:
        visit.finish({"iteration": passes + 1, "exhausted": False}, "body")


def _pause(visit: Visit, node: graph.WaitNode) -> Waiting | None:
    with visit.write():
        step = visit.step
        step.due_at = step.due_at or time.time() + node.seconds
        if step.due_at <= time.time():
            step.finish({})
            return None
        step.state = StepState.WAITING
    why = Problem(code="looping.paused", facts={"node": node.id, "seconds": node.seconds})
    return Waiting(why=why, subject=str(step.number), for_person=False)


def _ask_for_review(visit: Visit, node: graph.ReviewNode) -> Waiting:
    """Wait for a reviewer. Only the `review` operation finishes this step."""
    message, number = redact(visit.text(node.message, "message")), visit.step.number
    with visit.write():
        visit.step.state, visit.step.details = StepState.WAITING, {"message": message}
    facts = {
        "title": visit.run.task.title,
        "node": node.id,
        "message": sanitize(message[:MAX_REVIEWED]),
        "rest": as_text({"run": visit.run.task.name, "step": number, "part": "details"}),
        "cut": len(message) > MAX_REVIEWED,
    }
    why = Problem(code=LOOP_REVIEW, facts=facts)
    return Waiting(why=why, subject=str(number), for_requester=visit.loop_run.is_persons_test)


def _returned(text: str) -> Result:
    shape = "looping.returned_much" if len(text) > MAX_SHOWN else "looping.returned"
    return Result(outcome=Outcome.SUCCEEDED, shape=shape, summary=sanitize(text[:MAX_SHOWN]))
