"""Clients for the places where repos are hosted."""

from bot.forges.addresses import Address, address, is_github
from bot.forges.forge import Access, Forge, ForgeError, PullRequest
from bot.forges.github.client import GitHub
from bot.forges.github.login import App, Token
from bot.forges.plain import PlainGit
from bot.forges.text import fenced, inert, inert_commit

__all__ = [
    "Access",
    "Address",
    "App",
    "Forge",
    "ForgeError",
    "GitHub",
    "PlainGit",
    "PullRequest",
    "Token",
    "address",
    "fenced",
    "inert",
    "inert_commit",
    "is_github",
]
