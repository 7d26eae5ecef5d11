"""What multica adds to the bot."""

from collections.abc import Collection

from bot.agents.process import Reply
from bot.change.preflight import WITHOUT_MODEL
from bot.config import Config
from bot.domain.kinds import TaskKind
from bot.domain.outcome import Outcome, Result
from bot.features.multica import coder, doctor, readiness
from bot.features.multica.account import KEY_REFUSED
from bot.features.multica.dispatch import dispatch
from bot.features.multica.stopping import stop_agents, stop_agents_of_ended_runs
from bot.features.multica.tracking import note_missed_results, note_result, open_mirror
from bot.runtime.active import ActiveRun
from bot.runtime.agent import RoleCall
from bot.runtime.feature import Feature
from bot.store.tables import Run
from bot.store.waits import Waiting

TWICE_A_MINUTE = "*/30 * * * * *"


class MulticaAgent:
    check_ready = staticmethod(readiness.check_ready)
    code = staticmethod(coder.code_in_multica)

    def roles(self, config: Config) -> Collection[str]:
        return config.agents.in_multica

    async def answer(self, run: ActiveRun, call: RoleCall) -> Reply:
        if call.pictures:
            run.remark("multica.no_pictures")
        return await dispatch(run, call.role, call.name, call.prompt, call.commit)


async def _before_flow(run: ActiveRun, flow: str) -> None:
    has_own_issue = flow == TaskKind.CHANGE and run.config.agents.coder.multica
    if flow not in (*WITHOUT_MODEL, TaskKind.PREPARE) and not has_own_issue:
        await open_mirror(run)


async def _after_flow(run: ActiveRun, end: Result | Waiting) -> None:
    await stop_agents(run.worker, Run.id == run.id)
    unsafe = isinstance(end, Result) and end.outcome is Outcome.SAFETY
    if unsafe and run.config.agents.coder.multica and run.task.pr_url:
        run.remark("multica.already_pushed", url=run.task.pr_url)


FEATURE = Feature(
    agent=MulticaAgent(),
    alerts=[KEY_REFUSED],
    no_review=["multica.no_review"],
    before_flow=_before_flow,
    after_flow=_after_flow,
    after_report=note_result,
    schedules=dict.fromkeys((stop_agents_of_ended_runs, note_missed_results), TWICE_A_MINUTE),
    host_probes=doctor.host_probes,
    repo_probes=doctor.repo_probes,
)
