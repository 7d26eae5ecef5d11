"""Starting DBOS, which places runs on workers, recovers them and keeps the schedules."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import structlog
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions, SetWorkflowID
from sqlalchemy.orm import Session

from bot.domain.problems import Stop
from bot.runtime.active import ActiveRun, Superseded
from bot.runtime.worker import Worker
from bot.store.states import claim_run, requeue_run
from bot.store.tables import Run, State

log = structlog.get_logger()
Job = Callable[[Worker], Awaitable[None]]

# Raise it when a flow's order of steps changes. Runs under way then start their flow from the top,
# which costs little: finished engine calls and commits are in our own tables.
FLOW_VERSION = "3"
APP, QUEUE, WORKFLOW = "octo-code", "runs", "carry_out"
MAX_RECOVERIES = 100
KEPT_SECONDS = 60


@dataclass
class Execution:
    """One worker's attempt at a leg's workflow."""

    leg: int
    fence: int | None = None  # None until it has claimed the run
    active_seconds: float = 0


_worker: Worker
_flow: Callable[[int, int], Coroutine[Any, Any, None]]
_jobs: dict[str, Job] = {}
_under_way: dict[asyncio.Task[Any], str] = {}
execution: ContextVar[Execution] = ContextVar("execution")


def workflow_id(run: Run) -> str:
    return f"run-{run.id}-leg-{run.leg}"


def workflow(function: Callable[[int], Coroutine[Any, Any, None]]) -> None:
    """Make `function` the workflow of every run. It is given the run's id."""
    global _flow

    async def carry_out(run_id: int, leg: int) -> None:
        _track(str(DBOS.workflow_id))
        execution.set(Execution(leg))
        with contextlib.suppress(Superseded):
            await function(run_id)

    _flow = DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)(carry_out)


def _track(name: str) -> None:
    if task := asyncio.current_task():
        _under_way[task] = name
        task.add_done_callback(_under_way.pop)


@contextlib.asynccontextmanager
async def launch_server(worker: Worker, schedules: Mapping[Job, str]) -> AsyncIterator[None]:
    """Take runs from the servers' queue, and have each job run at the times of its cron expression."""
    _configure(worker, worker.db.url)
    # DBOS would need a second to notice a queue that is registered after its launch.
    DBOS.migrate(worker.db.url)
    client = DBOSClient(
        system_database_engine=worker.db.engine, serializer=DBOSPortableJSONSerializer(), application_name=APP
    )
    await client.register_queue_async(QUEUE, worker_concurrency=worker.config.limits.runs_per_worker)
    _jobs.clear()
    _jobs.update({job.__name__: job for job in schedules})
    async with _launched():
        worker.enqueue = functools.partial(_enqueue, client)
        DBOS.wake_queue(QUEUE)
        # Scheduled workflows go to the latest version, which after a downgrade would be one that is gone.
        await DBOS.set_latest_application_version_async(FLOW_VERSION)
        for known in await DBOS.list_schedules_async():
            if known["schedule_name"] not in _jobs:
                await DBOS.delete_schedule_async(known["schedule_name"])
        await DBOS.apply_schedules_async(
            [
                {
                    "schedule_name": job.__name__,
                    "workflow_fn": _tick,
                    "schedule": cron,
                    "context": job.__name__,
                }
                for job, cron in schedules.items()
            ]
        )
        yield


def launch_terminal(worker: Worker, database_url: str) -> contextlib.AbstractAsyncContextManager[None]:
    """Run workflows on a database of this process's own, so that no other worker can take them."""
    _configure(worker, database_url)
    return _launched()


def _configure(worker: Worker, database_url: str) -> None:
    global _worker
    _worker = worker
    DBOS(
        config={
            "name": APP,
            "system_database_url": database_url,
            "executor_id": worker.name,
            "application_version": FLOW_VERSION,
            "serializer": DBOSPortableJSONSerializer(),
            "log_level": "ERROR",
            # A worker that freezes in one of DBOS's transactions holds locks on the queue for this long.
            "sys_db_idle_transaction_timeout_sec": 10,
        }
    )


@contextlib.asynccontextmanager
async def _launched() -> AsyncIterator[None]:
    DBOS.launch()
    try:
        yield
    finally:
        # DBOS records nothing of a cancelled task, so each is recovered from its last step.
        for task in _under_way:
            task.cancel()
        await asyncio.gather(*_under_way, return_exceptions=True)
        DBOS.destroy()
        # DBOS put its own executor on the loop, and has just closed it.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor())


def _enqueue(client: DBOSClient, session: Session, run: Run) -> None:
    options: EnqueueOptions = {"queue_name": QUEUE, "workflow_name": WORKFLOW, "app_version": FLOW_VERSION}
    client.enqueue_in_transaction(session, {**options, "workflow_id": workflow_id(run)}, run.id, run.leg)
    # This comes after the commit, since a transaction never yields to the event loop.
    asyncio.get_running_loop().call_soon(DBOS.wake_queue, QUEUE)


async def start_here(run: Run) -> None:
    """Start a terminal's run. DBOS starts nothing for a leg that it knows already."""
    if workflow_id(run) not in _under_way.values():
        with SetWorkflowID(workflow_id(run)):
            await DBOS.start_workflow_async(_flow, run.id, run.leg)


async def active_run(run_id: int, current: Execution) -> ActiveRun:
    """Give a step its run. The first step that is not replayed claims the run for this worker."""
    if current.fence is None:
        status = await DBOS.get_workflow_status_async(str(DBOS.workflow_id))
        if not status or status.executor_id != _worker.name:
            raise Superseded
        # DBOS counts each time that it hands the workflow out, so a later worker has the higher token.
        fence = status.recovery_attempts or 0
        with _worker.db.write() as session:
            run = session.get_one(Run, run_id)
            if run.leg == current.leg and run.fence <= fence:
                if _worker.draining and run.state == State.RUNNING:
                    requeue_run(run)  # DBOS can't be told to stop taking from its queue.
                else:
                    claim_run(run, _worker.name, fence)
        current.fence = fence
        if fence > MAX_RECOVERIES:
            raise Stop("internal", kind="workflow")
    return ActiveRun(_worker, run_id, current.leg, current.fence)


async def recover(is_alive: Callable[[str], bool]) -> set[str]:
    """Have DBOS recover the workflows of dead workers. Gives the ids of the workflows that will go on."""
    unfinished = await DBOS.list_workflows_async(
        status=["PENDING", "ENQUEUED"], load_input=False, load_output=False
    )
    holders = {each.workflow_id: each.executor_id for each in unfinished if each.status == "PENDING"}
    others = {name for name in holders.values() if name and name != _worker.name}
    dead = {name for name in others if not is_alive(name)}
    # Another version's checkpoints can't be replayed.
    outdated = [
        each.workflow_id
        for each in unfinished
        if each.app_version != FLOW_VERSION and holders.get(each.workflow_id) not in others - dead
    ]
    if outdated:
        await DBOS.delete_workflows_async(outdated)
    if dead and await DBOS.recover_workflows_async(sorted(dead)):
        log.info("recovered", workers=sorted(dead))
        DBOS.wake_queue(QUEUE)
    # On a full disk, DBOS can't even record that a workflow has failed.
    broken = {name for name, holder in holders.items() if holder == _worker.name}
    return {each.workflow_id for each in unfinished} - {*outdated, *broken} | {*_under_way.values()}


async def forget_finished(_: Worker) -> None:
    """Delete the steps of finished workflows. They repeat a task's text, which `erase` must not leave."""
    before = (datetime.now(UTC) - timedelta(seconds=KEPT_SECONDS)).isoformat()
    while old := await DBOS.list_workflows_async(
        completed_before=before, limit=1000, load_input=False, load_output=False
    ):
        await DBOS.delete_workflows_async([each.workflow_id for each in old])


async def run_job(name: str) -> None:
    """Run a scheduled job, unless this worker is still busy with its last turn."""
    if name in _jobs and name not in _under_way.values():
        try:
            await asyncio.create_task(_tracked_job(name))
        except Exception:
            log.exception("a scheduled job failed", job=name)


async def _tracked_job(name: str) -> None:
    _track(name)
    await _jobs[name](_worker)


@DBOS.workflow(name="scheduled_job")
async def _tick(_: datetime, name: str) -> None:
    await DBOS.run_step_async({"name": name}, run_job, name)
