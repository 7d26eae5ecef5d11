"""A real Gitea on loopback, what people do there, and a faulty line to it."""

from tests.servers.gitea.line import FaultyLine
from tests.servers.gitea.server import running_gitea

__all__ = ["FaultyLine", "running_gitea"]
