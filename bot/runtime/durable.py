"""DBOS, behind one thin module: starting it, and making a function a durable step of a run."""

import asyncio
import contextlib
import functools
import time
import typing
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from typing import Any, Concatenate, ParamSpec, TypeVar

import structlog
from cachetools import TTLCache
from dbos import DBOS, DBOSPortableJSONSerializer, SetWorkflowID
from pydantic import TypeAdapter
from sqlalchemy import select

from bot.domain.problems import Problem, Stop
from bot.forges import ForgeError
from bot.runtime.active import ActiveRun, Superseded
from bot.runtime.worker import Worker
from bot.store.database import despite_outage, is_outage
from bot.store.progress import extra_seconds
from bot.store.tables import Run
from bot.workspace.git import GitError

log = structlog.get_logger()
P = ParamSpec("P")
R = TypeVar("R")
Flow = Callable[[int], Coroutine[Any, Any, None]]

# Raise it when a flow's order of steps changes. Runs under way then start their flow from the top,
# which costs little: finished engine calls and commits are in our own tables.
FLOW_VERSION = "2"
WATCH_SECONDS = 0.25
CLOCK_SECONDS = 5
MISSED_SECONDS = 5
KEPT_SECONDS = 60  # long enough to see that one has failed

_worker: Worker
_under_way: dict[str, asyncio.Task[Any]] = {}
_missed: TTLCache[str, float] = TTLCache(1000, 60)


@contextlib.asynccontextmanager
async def launch(worker: Worker, database_url: str) -> AsyncIterator[None]:
    """Start the workflow engine on this event loop. It resumes what was under way at the last stop."""
    global _worker
    _worker = worker
    DBOS(
        config={
            "name": "octo-code",
            "system_database_url": database_url,
            "executor_id": worker.name,
            "application_version": FLOW_VERSION,
            "serializer": DBOSPortableJSONSerializer(),
            "log_level": "ERROR",
        }
    )
    DBOS.launch()
    try:
        yield
    finally:
        # DBOS records nothing of a cancelled task, so each goes on from its last step at the next start.
        for task in _under_way.values():
            task.cancel()
        await asyncio.gather(*_under_way.values(), return_exceptions=True)
        DBOS.destroy()
        # DBOS put its own executor on the loop, and has just closed it.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor())


def workflow(function: Flow) -> Flow:
    @functools.wraps(function)
    async def tracked(run_id: int) -> None:
        if task := asyncio.current_task():
            _under_way[name := str(DBOS.workflow_id)] = task
            task.add_done_callback(lambda _: _under_way.pop(name, None))
        with contextlib.suppress(Superseded):
            await function(run_id)

    return DBOS.workflow(name=function.__name__, max_recovery_attempts=None)(tracked)


async def ensure_started(flow: Flow, run: Run) -> bool:
    """Start the workflow for this leg of the run unless it exists. False if it broke off."""
    name = f"run-{run.id}-leg-{run.leg}-v{FLOW_VERSION}"
    if name in _under_way:
        return True
    if known := await DBOS.get_workflow_status_async(name):
        # On a full disk, DBOS can't even record that a workflow has failed.
        missed = (
            time.monotonic() - _missed.setdefault(name, time.monotonic()) if known.status == "PENDING" else 0
        )
        return known.status != "ERROR" and missed < MISSED_SECONDS
    with SetWorkflowID(name):
        await DBOS.start_workflow_async(flow, run.id)
    return True


async def forget_finished() -> None:
    """Delete the steps of finished workflows. They repeat a task's text, which `erase` must not leave."""
    before = (datetime.now(UTC) - timedelta(seconds=KEPT_SECONDS)).isoformat()
    old = await DBOS.list_workflows_async(end_time=before, limit=1000, load_input=False, load_output=False)
    await DBOS.delete_workflows_async([each.workflow_id for each in old])


def step(
    function: Callable[Concatenate[ActiveRun, P], Coroutine[Any, Any, R]], *, interruptible: bool = True
) -> Callable[Concatenate[int, P], Awaitable[R]]:
    """Make `function` a step that takes a run's id. Its value or `Stop` is stored, to replay after a crash.

    An interruptible step is cut short by a cancel or the time limit.
    """
    values: TypeAdapter[R] = TypeAdapter(typing.get_type_hints(function)["return"])

    async def durable(run_id: int, /, *args: P.args, **kwargs: P.kwargs) -> R:
        leg = int(str(DBOS.workflow_id).split("-")[3])

        async def attempt() -> dict[str, Any]:
            try:
                run = ActiveRun(_worker, run_id, leg)
                value = await _watch(run, function(run, *args, **kwargs), interruptible)
                return {"value": values.dump_python(value, mode="json")}
            except Superseded:
                return {"superseded": True}
            except Exception as error:
                if is_outage(error):
                    raise  # The dispatcher starts the run again once the database is back.
                return {"stop": _problem(error, run_id).model_dump(mode="json")}

        stored: Any = await DBOS.run_step_async({"name": function.__name__}, attempt)
        if "superseded" in stored:
            raise Superseded
        if stop := stored.get("stop"):
            raise Stop(stop["code"], **stop["facts"])
        return values.validate_python(stored["value"])

    return durable


async def _watch(run: ActiveRun, work: Coroutine[Any, Any, R], interruptible: bool) -> R:
    """Do `work` while counting the run's active time and looking out for a reason to stop it."""
    before, started = run.row.active_seconds, time.monotonic()
    task, saved = asyncio.create_task(work), before
    try:
        while not task.done():
            active = before + time.monotonic() - started
            # The engine needn't stop for the database.
            with despite_outage():
                if interruptible:
                    _stop_if_due(run, active)
                if active - saved > CLOCK_SECONDS:
                    saved = _save_time(run, active)
            await asyncio.wait([task], timeout=WATCH_SECONDS)
        return task.result()
    finally:
        if not task.done():
            task.cancel()
            # It settles its cost and stores its work on the way out.
            await asyncio.gather(asyncio.shield(task), return_exceptions=True)
        with contextlib.suppress(Superseded), despite_outage():
            _save_time(run, before + time.monotonic() - started)
            run.remark_on_blocked_hosts()


def _stop_if_due(run: ActiveRun, active_seconds: float) -> None:
    with run.db.read() as session:
        by, leg = session.execute(select(Run.cancelled_by, Run.leg).where(Run.id == run.id)).one()
    if leg != run.leg:
        raise Superseded
    if by:
        raise Stop("cancelled", by=by)
    if (over := active_seconds - run.config.limits.minutes * 60) > 0 and not run.is_preparing:
        with run.db.read() as session:
            extra = extra_seconds(session, run.id)
        if over > extra:
            raise Stop("over_time", minutes=run.config.limits.minutes + round(extra / 60))


def _save_time(run: ActiveRun, active_seconds: float) -> float:
    with run.write():
        if not run.row.result:
            run.row.active_seconds = active_seconds
    return active_seconds


def _problem(error: Exception, run_id: int) -> Problem:
    if isinstance(error, Stop):
        return error.problem
    if isinstance(error, ForgeError):
        return Problem(code="forge_failed", facts={"detail": str(error), "kind": error.kind})
    if isinstance(error, OSError | GitError) and "No space left" in str(error):
        return Problem(code="disk_low", facts={"free": "0 MB"})
    log.error("step failed", run=run_id, exc_info=error)
    return Problem(code="internal", facts={"kind": type(error).__name__})
