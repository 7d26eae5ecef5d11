"""The last step of every workflow."""

from bot.problems import Problem
from bot.runs.outcome import Result
from bot.runs.report import end_run
from bot.runs.waits import Waiting, begin_wait
from bot.steps.active import ActiveRun
from bot.steps.baseline import stop_baseline
from bot.workspace.folders import remove_folder


async def finish(run: ActiveRun, end: Result | Waiting) -> None:
    try:
        await stop_baseline(run)
        await remove_folder(run.worker.run_folder(run.id))
    finally:
        with run.write() as session:
            if isinstance(end, Result):
                end_run(session, run.config, run.row, end)
            elif by := run.row.cancelled_by:
                end_run(
                    session, run.config, run.row, Result.stopped(Problem(code="cancelled", facts={"by": by}))
                )
            else:
                begin_wait(session, run.config, run.row, end)
