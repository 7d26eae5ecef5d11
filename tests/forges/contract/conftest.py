"""What every forge must do. To join, add to HOSTS a context manager that yields a Host."""

from collections.abc import Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import pytest

from bot.forges import App, Forge, GitHub, Token
from tests.servers.github import GitHubServer


@dataclass
class Host:
    connect: Callable[[], Forge]
    """A new client, as after a restart."""
    repo: Any
    """What people do and see, with the methods of the GitHub stand-in's Repo. Bob has write access."""
    lose_answer: Callable[[str], None]
    """The next "comment", "merge" or "ticket" is carried out, and then the connection drops."""


@asynccontextmanager
async def github_host(folder, source, http, sleep, *, as_app):
    operations = {"comment": "create_comment", "merge": "merge_pull", "ticket": "create_issue"}
    async with GitHubServer(folder).serve() as server:
        repo = server.add_repo("acme/shop", source=source, collaborators=["bob"])
        login = App(*server.add_app()) if as_app else Token(server.token)
        yield Host(
            connect=lambda: GitHub(repo.url, login, http, sleep=sleep),
            repo=repo,
            lose_answer=lambda action: server.fail(operations[action], "lost"),
        )


HOSTS = {"github": partial(github_host, as_app=False), "github-app": partial(github_host, as_app=True)}


@pytest.fixture(params=HOSTS)
async def host(request, tmp_path, source, http, sleep):
    async with HOSTS[request.param](tmp_path, source, http, sleep) as host:
        yield host


@pytest.fixture
def repo(host):
    return host.repo


@pytest.fixture
def forge(host):
    return host.connect()


@pytest.fixture
async def pull(publish):
    return await publish()
