"""What a change is judged by. It comes from the config or the base commit, never from the change."""

from pydantic import BaseModel

from bot.config import Limits, Repo
from bot.domain.verdict import JudgedAs


class Policy(BaseModel):
    gates: list[str]
    # The gates in sets that don't depend on each other, each with a baseline of its own. Default: one set.
    groups: list[list[str]] = []
    head_only: list[str] = []  # linters, which say nothing about a proof
    not_run: list[str] = []  # projects that the change can affect, and whose gates can't run
    change_class: JudgedAs = "behavior"
    protected: list[str] = []  # globs
    junit: list[str] = []
    gate_seconds: float = 900
    hunk_seconds: float = 60
    mutation_seconds: float = 120
    # A suite that is quicker than this is run whole each time, since selecting tests would save nothing.
    select_seconds: float = 5
    generated: list[str] = []  # exact paths that the bot itself wrote

    def for_mix(self, gates: list[str] | None = None, seconds: float | None = None) -> "Policy":
        """The policy for a run on mixed code: no linters, and at most these gates and this time."""
        kept = [
            gate for gate in self.gates if gate not in self.head_only and (gates is None or gate in gates)
        ]
        return self.model_copy(
            update={"gates": kept, "gate_seconds": min(self.gate_seconds, seconds or self.gate_seconds)}
        )


def policy_for(repo: Repo, limits: Limits, gates: list[str]) -> Policy:
    return Policy(
        gates=gates,
        protected=repo.protected,
        junit=repo.junit,
        gate_seconds=limits.gate_seconds,
        hunk_seconds=limits.hunk_seconds,
        mutation_seconds=limits.mutation_seconds,
    )
