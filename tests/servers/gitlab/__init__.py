"""A stand-in for a self-hosted GitLab under a sub-path: REST and real git over HTTP, on loopback."""

from tests.servers.gitlab.server import GitLabServer

__all__ = ["GitLabServer"]
