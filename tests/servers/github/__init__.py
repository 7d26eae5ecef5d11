"""A stand-in for GitHub Enterprise Server: REST, GraphQL and real git over HTTP, on loopback."""

from tests.servers.github.repo import Pull, Repo
from tests.servers.github.server import GitHubServer

__all__ = ["GitHubServer", "Pull", "Repo"]
