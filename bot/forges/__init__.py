"""Clients for the places where repos are hosted."""

from bot.forges.addresses import Kind, address, forge_of, is_github, public_forge
from bot.forges.forge import (
    Access,
    Ci,
    CiFailure,
    Comment,
    Forge,
    ForgeError,
    Issue,
    LineNote,
    PullRequest,
)
from bot.forges.gitea.client import Gitea
from bot.forges.github.client import GitHub
from bot.forges.github.login import App, Token
from bot.forges.gitlab.client import GitLab
from bot.forges.links import linked
from bot.forges.plain import PlainGit
from bot.forges.rules import Author, PushRules
from bot.forges.text import fenced, sanitize, sanitize_commit
from bot.forges.webhooks import BadSignature, read_webhook

__all__ = [
    "Access",
    "App",
    "Author",
    "BadSignature",
    "Ci",
    "CiFailure",
    "Comment",
    "Forge",
    "ForgeError",
    "GitHub",
    "GitLab",
    "Gitea",
    "Issue",
    "Kind",
    "LineNote",
    "PlainGit",
    "PullRequest",
    "PushRules",
    "Token",
    "address",
    "fenced",
    "forge_of",
    "is_github",
    "linked",
    "public_forge",
    "read_webhook",
    "sanitize",
    "sanitize_commit",
]
