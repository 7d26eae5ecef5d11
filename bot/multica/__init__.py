"""multica's REST API and its webhook."""

from bot.multica.client import Multica, MulticaError
from bot.multica.shapes import AgentRun, Comment, Issue, Named, Workspace
from bot.multica.text import defused, ending_json
from bot.multica.webhook import is_signed, issue_of

__all__ = [
    "AgentRun",
    "Comment",
    "Issue",
    "Multica",
    "MulticaError",
    "Named",
    "Workspace",
    "defused",
    "ending_json",
    "is_signed",
    "issue_of",
]
