"""multica's REST API and its webhook."""

from bot.multica.client import Multica, MulticaError
from bot.multica.shapes import Agent, AgentRun, Comment, Issue, Named, Workspace
from bot.multica.text import defused, ending_json, in_words
from bot.multica.webhook import is_signed, issue_of

__all__ = [
    "Agent",
    "AgentRun",
    "Comment",
    "Issue",
    "Multica",
    "MulticaError",
    "Named",
    "Workspace",
    "defused",
    "ending_json",
    "in_words",
    "is_signed",
    "issue_of",
]
