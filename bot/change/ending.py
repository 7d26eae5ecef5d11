"""The last step of every workflow."""

from bot.change.baseline import stop_baseline
from bot.domain.outcome import Outcome, Result
from bot.domain.problems import Problem
from bot.features.multica.recall import recall
from bot.features.multica.tracking import note_result
from bot.runtime.active import ActiveRun
from bot.store.alerts import alert
from bot.store.report import end_run
from bot.store.tables import Run
from bot.store.waits import Waiting, begin_wait
from bot.workspace.folders import remove_folder


async def finish(run: ActiveRun, end: Result | Waiting) -> None:
    try:
        await recall(run.worker, Run.id == run.id)
        unsafe = isinstance(end, Result) and end.outcome is Outcome.SAFETY
        if unsafe and run.config.agents.coder.multica and run.task.pr_url:
            run.remark("multica.already_pushed", url=run.task.pr_url)
        await stop_baseline(run)
        await remove_folder(run.worker.run_folder(run.row))
    finally:
        with run.write() as session:
            if isinstance(end, Result):
                end_run(session, run.config, run.row, end)
                if end.problem:
                    alert(session, run.worker.rights.operators, end.problem)
            elif by := run.row.cancelled_by:
                end_run(
                    session, run.config, run.row, Result.stopped(Problem(code="cancelled", facts={"by": by}))
                )
            else:
                begin_wait(session, run.config, run.row, end)
    await note_result(run)
