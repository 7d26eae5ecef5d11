"""How the gates fare on the base commit."""

from pydantic import BaseModel

from bot.verify.policy import Policy
from bot.workspace.workspace import Workspace


class Baseline(BaseModel):
    litter: list[str] = []

    def passes(self, test_name: str) -> bool | None:
        return None


async def baseline(workspace: Workspace, policy: Policy) -> Baseline:
    async with workspace.checkout(workspace.base) as worktree:
        for gate in policy.gates:
            await worktree.run(gate, timeout=policy.gate_seconds)
        return Baseline(litter=await worktree.git.paths("ls-files", "--others", "--exclude-standard"))
