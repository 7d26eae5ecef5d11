"""multica's REST API and its webhook."""

from bot.features.multica.api.client import Multica, MulticaError
from bot.features.multica.api.shapes import Agent, AgentRun, Comment, Issue, Named, Workspace
from bot.features.multica.api.text import escape, without_json
from bot.features.multica.api.webhook import is_signed, issue_of

__all__ = [
    "Agent",
    "AgentRun",
    "Comment",
    "Issue",
    "Multica",
    "MulticaError",
    "Named",
    "Workspace",
    "escape",
    "is_signed",
    "issue_of",
    "without_json",
]
