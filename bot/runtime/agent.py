"""What answers a role's call: Claude Code, a single Messages call, or an agent that a feature adds."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from bot.agents.process import Reply
from bot.agents.roles import CODER, Role
from bot.config import Config
from bot.domain.problems import Problem
from bot.domain.request import Picture
from bot.octospec import Rule
from bot.runtime.active import ActiveRun
from bot.runtime.feature import features
from bot.store.tables import Instruction


@dataclass(frozen=True)
class RoleCall:
    role: Role[Any]
    name: str  # in the ledger, where a finished call is found again after a restart
    prompt: str
    commit: str = ""  # that the agent reads, if it has tools
    pictures: Sequence[Picture] = ()
    share: float = math.inf  # the most that it may spend


class Agent(Protocol):
    async def answer(self, run: ActiveRun, call: RoleCall) -> Reply:
        """Answer the call, and pay for it through `bot.runtime.ledger`."""


class RemoteAgent(Agent, Protocol):
    """An agent outside the bot's sandbox. As the coder, it pushes its own branch before any check."""

    def roles(self, config: Config) -> Collection[str]:
        """Name the roles that the config gives to this agent."""

    async def check_ready(self, run: ActiveRun, roles: Sequence[str]) -> None:
        """Stop unless it can play these roles now."""

    async def code(
        self,
        run: ActiveRun,
        name: str,
        asks: Sequence[Instruction],
        rules: Sequence[Rule],
        gaps: Sequence[Problem],
    ) -> None:
        """Make the change, and record its pull request as the task's."""


def remote_agents(config: Config) -> dict[str, RemoteAgent]:
    """Map each role that Claude Code doesn't play to the agent that does."""
    agents = [feature.agent for feature in features() if feature.agent]
    return {role: agent for agent in agents for role in agent.roles(config)}


def coder_pushes(config: Config) -> bool:
    """Whether the coder pushes a branch of its own, to which the bot then writes nothing."""
    return CODER.name in remote_agents(config)
