"""Giving a task to an approver when the person who asked for it has lost access."""

from sqlalchemy import select

from bot.domain.chat import bare_uid
from bot.domain.kinds import NO_REPO, Cause
from bot.domain.request import Asker
from bot.runtime.active import ActiveRun
from bot.store.tables import Wait
from bot.store.waits import APPROVALS

# Runs that the forge caused, and not the requester.
FORGE_CAUSES = (Cause.REWORK, Cause.RECHECK, Cause.TICKET, Cause.CLOSE_OUT)


async def hand_over_if_orphaned(run: ActiveRun) -> None:
    """Give the run to an approver if its requester has lost access.

    Only an open PR, or work that an approver has answered, goes on. Preflight refuses the rest.
    """
    asker = run.row.request.asker
    rights = await run.worker.rights_now(asker)
    if run.task.repo == NO_REPO or rights.may_use(asker, run.repo):
        return
    with run.db.read() as session:
        answers = select(Wait.answered_by).where(Wait.run_id == run.id, Wait.kind.in_(APPROVALS))
        deciders = {bare_uid(uid) for uid in session.scalars(answers) if uid}
    approvers = [bare_uid(uid) for uid in rights.approvers(run.repo)]
    successors = [uid for uid in approvers if uid in deciders]
    if not successors and run.row.cause in FORGE_CAUSES:
        successors = approvers
    if not successors:
        return
    uid = successors[0]
    successor = Asker(uid=uid, name=run.worker.roster.name_of(uid), place=f"dm:{uid}", via="queue")
    if asker.in_shared_place and uid in rights.members.get(asker.group or "", ()):
        successor = successor.model_copy(update={"place": asker.place})
    with run.write():
        run.row.request, run.row.requester = run.row.request.model_copy(update={"asker": successor}), uid
    run.remark("reach.handed_over", was=asker.name, now=successor.name)
