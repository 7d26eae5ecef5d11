"""The five actions. Each checks afresh that the loop's starter may do it."""

import re
import time
from collections.abc import Awaitable, Callable
from typing import Any, get_args

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from bot.change.preflight import no_access, reach_repo
from bot.change.targets import may_post
from bot.config import Repo
from bot.domain.kinds import Cause
from bot.domain.outcome import Outcome
from bot.domain.problems import Problem, Stop
from bot.domain.request import Request
from bot.features.loops.actions import ACTIONS
from bot.features.loops.bindings import expect, resolve
from bot.features.loops.faults import BadValue
from bot.features.loops.graph import ActionNode, Role, Settings
from bot.features.loops.running.records import fallback_targets, repos_touched
from bot.features.loops.running.starting import choose_worker, start_task, usable_repo
from bot.features.loops.running.tables import Step, StepState
from bot.features.loops.steps.inference import ANSWER_TOKENS, model_of
from bot.features.loops.steps.visit import Visit, left_of_cap
from bot.forges import sanitize
from bot.runtime.active import ActiveRun
from bot.store import outbox
from bot.store.report import result_text
from bot.store.tables import Run, Task
from bot.store.tasks import open_run, runs_of
from bot.store.waits import Waiting
from bot.verify.runners import Status
from bot.verify.trial import run_trial
from bot.workspace.folders import remove_folder

MAX_MESSAGE = 20_000
MAX_NOTICES = 50
# In a step's details, from a resume until its child task has been taken up again.
RESUMED = "resumed"
Arguments = dict[str, Any]


async def act(visit: Visit, node: ActionNode) -> Waiting | None:
    starter = visit.loop_run.starter
    if not (await visit.run.worker.rights_now(starter)).may_talk(starter):
        raise no_access(starter)
    takes = ACTIONS[node.action].required | ACTIONS[node.action].optional
    arguments = {
        name: expect(resolve(binding, visit.scope), takes[name], name, "argument")
        for name, binding in node.arguments.items()
    }
    if arguments.get("repo") == "":
        raise BadValue("no_repo")
    return await PERFORMERS[node.action](visit, arguments)


async def request_change(visit: Visit, arguments: Arguments) -> Waiting | None:
    return _delegate(visit, "change", arguments["repo"], arguments["text"])


async def review_pr(visit: Visit, arguments: Arguments) -> Waiting | None:
    number = arguments["pull"]
    if not 0 < number < 10**9 or number % 1:
        raise BadValue("bad_pull")
    return _delegate(visit, "inspect", arguments["repo"], f"Review PR #{int(number)}")


def _delegate(visit: Visit, kind: str, repo: str, text: str) -> Waiting | None:
    """Have a task of its own do the work, on what is left of this run's budget."""
    run = visit.run
    with visit.write() as session:
        step = visit.step
        if not step.child_id:
            request, cap = _request(visit, text), left_of_cap(session, run)
            started = start_task(run.worker, session, request, kind=kind, repo=repo, cap=cap)
            step.child_id, step.details = started.id, {"repo": repo, "task": started.task.name}
        elif step.details.get(RESUMED):
            step.child_id = _resume_child(visit, session, session.get_one(Run, step.child_id).task).id
            step.details = {name: value for name, value in step.details.items() if name != RESUMED}
        child = session.get_one(Run, step.child_id)
        if not child.result:
            child.targets = child.targets or fallback_targets(run.worker.rights, visit.loop_run)
            step.state = StepState.WAITING
            why = Problem(code="looping.delegated", facts={"child": child.task.name})
            return Waiting(why=why, subject=str(step.number), for_person=False)
        succeeded = child.result.outcome is Outcome.SUCCEEDED
        if not (succeeded or _is_read(visit, "succeeded", "outcome")):
            raise Stop("looping.child_failed", node=step.node, child=child.task.name)
        said = child.result.report or child.result.summary if succeeded else ""
        output = {
            "task": child.task.name,
            "outcome": child.outcome,
            "succeeded": succeeded,
            "text": said or result_text(session, child),
        }
        step.finish(output | ({"prUrl": child.task.pr_url or ""} if kind == "change" else {}))
    return None


def _resume_child(visit: Visit, session: Session, task: Task) -> Run:
    """The run that a resumed loop goes on with. Someone may have retried the task by hand meanwhile."""
    worker, latest = visit.run.worker, runs_of(session, task.id)[-1]
    usable_repo(worker, visit.loop_run.starter, task.repo)
    if latest.outcome == Outcome.SUCCEEDED or not (latest.result or latest.cancelled_by):
        return latest
    cap = left_of_cap(session, visit.run)
    return open_run(
        session, task, _request(visit, ""), cause=Cause.RETRY, cap=cap, worker=choose_worker(worker)
    )


def _request(visit: Visit, text: str) -> Request:
    language = visit.run.row.request.language
    return Request(
        asker=visit.loop_run.starter, text=text, language=language, sent_at=time.time(), generated=True
    )


class _InRepo(ActiveRun):
    """The loop's run while it works in one repo."""

    def __init__(self, run: ActiveRun, repo: Repo) -> None:
        super().__init__(run.worker, run.id, run.leg, run.fence)
        self._repo, self.commit = repo, ""

    @property
    def repo(self) -> Repo:
        return self._repo

    @property
    def base(self) -> str:
        return self.commit


async def run_gates(visit: Visit, arguments: Arguments) -> None:
    run = _InRepo(visit.run, usable_repo(visit.run.worker, visit.loop_run.starter, arguments["repo"]))
    await run.services.sandbox.check()
    # The gates and the set-up come from the base branch, whichever branch they judge.
    base_branch, run.commit = await reach_repo(run.forge, run.mirror, run.repo)
    branch = arguments.get("branch") or base_branch
    if not (commit := (await run.mirror.branches()).get(branch)):
        raise BadValue("no_branch", repo=arguments["repo"], branch=branch[:100])
    # What is left there may be of another repo.
    await remove_folder(run.worker.run_folder(run.row))
    policy = (await run.prepared()).policy()
    trial = await run_trial(await run.workspace(), commit, policy)
    run.remark_on_blocked_hosts()
    gates = [
        {
            "command": command,
            "passed": ran.status == 0 and not any(test.status is Status.FAILED for test in ran.tests),
            "status": ran.status,
            "output": ran.output,
        }
        for command, ran in trial.runs.items()
    ]
    red = [gate["command"] for gate in gates if not gate["passed"]]
    with visit.write():
        visit.step.details = {"repo": arguments["repo"], "branch": branch}
        if not red or _is_read(visit, "passed", "gates"):
            visit.step.finish({"passed": not red, "commit": commit, "gates": gates})
            return
        visit.step.details = visit.step.details | {"gates": gates}
    raise Stop("looping.gates_red", node=visit.step.node, command=red[0])


async def notify(visit: Visit, arguments: Arguments) -> None:
    run, target, text = visit.run, arguments.get("target"), arguments["text"]
    if not text.strip() or len(text) > MAX_MESSAGE:
        raise BadValue("bad_message", limit=MAX_MESSAGE)
    if target and not await may_post(run, visit.loop_run.starter, target, _repos_touched(visit)):
        raise Stop("looping.target_refused", target=target[:80])
    # The bot's own line comes first, so that no loop can pass its words off as the bot's.
    said = f"📣 {run.task.name} · {run.task.title}\n{sanitize(text)}"
    with visit.write() as session:
        if _notices_sent(session, visit) >= MAX_NOTICES:
            raise Stop("looping.too_many_notices", node=visit.step.node, limit=MAX_NOTICES)
        key, place = f"notify:{run.task.id}:{visit.step.number}", target or outbox.place_of(run.row)
        outbox.post(session, key, place, said, task=run.task)
        for other in [] if target else fallback_targets(run.worker.rights, visit.loop_run):
            outbox.post(session, f"{key}:{other}", other, said, task=run.task)
        visit.step.finish({"target": place or run.task.origin})


def _notices_sent(session: Session, visit: Visit) -> int:
    nodes = visit.loop_run.definition.nodes
    notifying = [node.id for node in nodes if isinstance(node, ActionNode) and node.action == "notify"]
    done = (Step.task_id == visit.loop_run.task_id, Step.node.in_(notifying), Step.state == StepState.DONE)
    return session.scalar(select(func.count()).where(*done)) or 0


async def model_details(visit: Visit, arguments: Arguments) -> None:
    config, role = visit.run.config, arguments.get("role") or None
    roles = get_args(Role)
    if role and role not in roles:
        raise BadValue("no_role", roles=list(roles))
    model = model_of(Settings(role=role), visit.run.services)
    details = {
        "role": role,
        "maxTokens": ANSWER_TOKENS,
        "budgetUsd": config.budget.per_request,
        "roles": {name: model_of(Settings(role=name), visit.run.services) for name in roles},
    }
    visit.finish({"model": model, "details": details})


def _is_read(visit: Visit, *fields: str) -> bool:
    """Whether the graph looks at how this action went. If not, its failure must fail the run."""
    path = rf"(?<![\w.-]){re.escape(visit.step.node)}\.(?:{'|'.join(fields)})\b"
    return re.search(path, visit.loop_run.definition.model_dump_json(exclude={"about"})) is not None


def _repos_touched(visit: Visit) -> list[Repo]:
    with visit.run.db.read() as session:
        touched = repos_touched(session, visit.loop_run.task_id)
    return [repo for name, repo in visit.run.config.repos.items() if name in touched]


PERFORMERS: dict[str, Callable[[Visit, Arguments], Awaitable[Waiting | None]]] = {
    each.__name__: each for each in (request_change, review_pr, run_gates, notify, model_details)
}
