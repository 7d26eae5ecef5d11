"""The completion check: what stands between the latest commit and a pull request."""

from pydantic import BaseModel
from sqlalchemy import func, select

from bot.problems import Problem
from bot.runs.tables import Call
from bot.steps.active import ActiveRun
from bot.steps.branch import conflicted
from bot.verify.gates import run_gates
from bot.verify.verdict import Verification


class Completion(BaseModel):
    verification: Verification
    gaps: list[Problem]
    repairs: int  # made so far in this run


async def check_completion(run: ActiveRun) -> Completion | None:
    """None when there is no change to check."""
    if not run.task.head:
        return None
    workspace, verification = await run.workspace(), run.row.verification
    if not verification or verification.commit != run.head:
        run.note("verifying", commit=run.head)
        verification = await run_gates(workspace, run.head, await run.gates(), run.config.limits.gate_seconds)
    gaps = [Problem(code="gate_failed", facts=gate.model_dump()) for gate in verification.red]
    if paths := await conflicted(workspace.git, run.base, run.head):
        gaps.insert(0, Problem(code="conflict", facts={"paths": paths}))
    with run.write() as session:
        run.row.verification = verification
        finished = (Call.run_id == run.id, Call.name.startswith("repair-"), Call.reply.is_not(None))
        repairs = session.scalar(select(func.count()).where(*finished)) or 0
    return Completion(verification=verification, gaps=gaps, repairs=repairs)
