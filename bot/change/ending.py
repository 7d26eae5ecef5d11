"""The last step of every workflow."""

from bot.domain.outcome import Result
from bot.domain.problems import Problem
from bot.runtime import background
from bot.runtime.active import ActiveRun
from bot.runtime.feature import features
from bot.store.alerts import alert
from bot.store.packs import drop_unused_pieces
from bot.store.report import end_run
from bot.store.waits import Waiting, begin_wait
from bot.workspace.folders import remove_folder


async def finish(run: ActiveRun, end: Result | Waiting) -> None:
    try:
        for feature in features():
            await feature.after_flow(run, end)
        await background.stop_all(run.attempt)
        await drop_unused_pieces(run.db, run.write, run.task.id)
        await remove_folder(run.worker.run_folder(run.row))
    finally:
        with run.write() as session:
            if isinstance(end, Result):
                end_run(session, run.config, run.row, end)
                if end.problem:
                    also = [code for feature in features() for code in feature.alerts]
                    alert(session, run.worker.rights.operators, end.problem, also)
            elif by := run.row.cancelled_by:
                end_run(
                    session, run.config, run.row, Result.stopped(Problem(code="cancelled", facts={"by": by}))
                )
            else:
                begin_wait(session, run.config, run.row, end)
    for feature in features():
        await feature.after_report(run)
