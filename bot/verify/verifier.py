"""Judging a commit against its base."""

from bot.verify.baseline import Baseline, baseline
from bot.verify.gates import run_gates
from bot.verify.policy import Policy
from bot.verify.verdict import Verification
from bot.workspace.workspace import Workspace

__all__ = ["Baseline", "Policy", "baseline", "verify"]


async def verify(
    workspace: Workspace, head: str, policy: Policy, *, since: str | None = None
) -> Verification:
    return await run_gates(workspace, head, policy.gates, policy.gate_seconds)
