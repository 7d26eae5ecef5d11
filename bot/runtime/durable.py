"""Making a function a durable step of a run."""

import asyncio
import contextlib
import time
import typing
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

import structlog
from dbos import DBOS
from pydantic import TypeAdapter
from sqlalchemy import bindparam, select

from bot.domain.kinds import WaitKind
from bot.domain.problems import Problem, Stop
from bot.forges import ForgeError
from bot.runtime.active import ActiveRun, Superseded
from bot.runtime.workflows import active_run, execution
from bot.store.database import despite_outage, is_outage
from bot.store.progress import extra_seconds
from bot.store.tables import Run
from bot.workspace.git import GitError

log = structlog.get_logger()
P = ParamSpec("P")
R = TypeVar("R")

WATCH_SECONDS = 0.25
# A run's active time is stored this often during a step, and at a step's end if this much is unstored.
CLOCK_SECONDS, LEAST_SECONDS = 5, 0.5
STANDING = select(Run.cancelled_by, Run.held_by, Run.leg, Run.fence).where(Run.id == bindparam("run"))


def step(
    function: Callable[Concatenate[ActiveRun, P], Coroutine[Any, Any, R]], *, interruptible: bool = True
) -> Callable[Concatenate[int, P], Awaitable[R]]:
    """Make `function` a step that takes a run's id. Its value or `Stop` is stored, to replay after a crash.

    An interruptible step is cut short by a cancel or the time limit.
    """
    values: TypeAdapter[R] = TypeAdapter(typing.get_type_hints(function)["return"])

    async def durable(run_id: int, /, *args: P.args, **kwargs: P.kwargs) -> R:
        current = execution.get()

        async def attempt() -> dict[str, Any]:
            try:
                is_first = current.fence is None
                run = await active_run(run_id, current)
                if is_first and run.fence > 1:
                    await _update_mirror(run, required=interruptible)
                value = await _watch(run, function(run, *args, **kwargs), interruptible)
                return {"value": values.dump_python(value, mode="json")}
            except Superseded:
                return {"superseded": True}
            except Exception as error:
                if is_outage(error):
                    raise  # The run is queued again once the database is back.
                return {"stop": _problem(error, run_id).model_dump(mode="json")}

        stored: Any = await DBOS.run_step_async({"name": function.__name__}, attempt)
        if "superseded" in stored:
            raise Superseded
        if stop := stored.get("stop"):
            raise Stop(stop["code"], **stop["facts"])
        return values.validate_python(stored["value"])

    return durable


async def _update_mirror(run: ActiveRun, *, required: bool) -> None:
    """Fetch the repo after a recovery, since the steps that fetched it may have run on another disk."""
    try:
        if run.task.base and (run.db.shared or not run.mirror.folder.exists()):
            await run.mirror.fetch(await run.forge.git_config())
    except (Stop, ForgeError):
        if required:
            raise


async def _watch(run: ActiveRun, work: Coroutine[Any, Any, R], interruptible: bool) -> R:
    """Do `work` while counting the run's active time and looking out for a reason to stop it."""
    current, saved = execution.get(), run.row.active_seconds
    before, started = max(saved, current.active_seconds), time.monotonic()
    task = asyncio.create_task(work)
    try:
        if interruptible:
            _stop_if_due(run, before, run.row.cancelled_by, run.row.held_by)
        while not (await asyncio.wait([task], timeout=WATCH_SECONDS))[0]:
            active = before + time.monotonic() - started
            # The engine needn't stop for the database.
            with despite_outage():
                if interruptible:
                    _stop_if_due(run, active, *_who_stopped(run))
                if active - saved > CLOCK_SECONDS:
                    saved = _save_time(run, active)
        return task.result()
    finally:
        if not task.done():
            task.cancel()
            # It settles its cost and stores its work on the way out.
            await asyncio.gather(asyncio.shield(task), return_exceptions=True)
        current.active_seconds = before + time.monotonic() - started
        with contextlib.suppress(Superseded), despite_outage():
            if current.active_seconds - saved > LEAST_SECONDS:
                _save_time(run, current.active_seconds)
            run.remark_on_blocked_hosts()


def _who_stopped(run: ActiveRun) -> tuple[str | None, str | None]:
    """Read who has cancelled the run, and who has put it on hold."""
    with run.db.read() as session:
        cancelled_by, held_by, leg, fence = session.connection().execute(STANDING, {"run": run.id}).one()
    if (leg, fence) != (run.leg, run.fence):
        raise Superseded
    return cancelled_by, held_by


def _stop_if_due(
    run: ActiveRun, active_seconds: float, cancelled_by: str | None, held_by: str | None
) -> None:
    if cancelled_by:
        raise Stop("cancelled", by=cancelled_by)
    if held_by:
        raise Stop(WaitKind.HOLD, by=held_by)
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
