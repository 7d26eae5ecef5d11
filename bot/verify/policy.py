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
    generated: list[str] = []  # exact paths that the bot itself wrote


def policy_for(repo: Repo, limits: Limits, gates: list[str]) -> Policy:
    return Policy(
        gates=gates,
        protected=repo.protected,
        junit=repo.junit,
        gate_seconds=limits.gate_seconds,
        hunk_seconds=limits.hunk_seconds,
    )
