"""What every forge must do. To join, add to HOSTS a context manager that yields a Host."""

from collections.abc import Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import httpx
import pytest

from bot.forges import App, Forge, Gitea, GitHub, GitLab, Token
from tests.servers.gitea import FaultyLine, running_gitea
from tests.servers.github import GitHubServer
from tests.servers.gitlab import GitLabServer


@dataclass
class Host:
    connect: Callable[[], Forge]
    """A new client, as after a restart."""
    repo: Any
    """What people do and see, with the methods of the GitHub stand-in's Repo. Bob has write access."""
    fail: Callable[[str, str], None]
    """Spoil the next "pull", "comment", "merge" or "ticket", in one of the GitHub stand-in's ways."""
    expire: Callable[[bool], None]
    """Reject the token, or take it again."""
    page_size: int = 100
    renews: bool = False
    closes_issues: bool = True
    line: FaultyLine | None = None


@asynccontextmanager
async def github_host(folder, source, http, sleep, *, as_app):
    operations = {
        "pull": "create_pull",
        "comment": "create_comment",
        "merge": "merge_pull",
        "ticket": "create_issue",
        "rerun": "rerun",
        "review": "create_review",
    }
    async with GitHubServer(folder).serve() as server:
        repo = server.add_repo("acme/shop", source=source, collaborators=["bob"])
        login = App(*server.add_app()) if as_app else Token(server.token)
        yield Host(
            connect=lambda: GitHub(repo.url, login, http, sleep=sleep),
            repo=repo,
            fail=lambda action, how: server.fail(operations[action], how),
            expire=lambda expired: server.expire_token() if expired else server.restore_token(),
            renews=as_app,
            closes_issues=False,
        )


@asynccontextmanager
async def gitlab_host(folder, source, http, sleep):
    async with GitLabServer(folder).serve() as server:
        repo = server.add_repo("acme/web/shop", source)
        yield Host(
            connect=lambda: GitLab(repo.url, server.token, http, server.api_url, sleep=sleep),
            repo=repo,
            fail=server.fail,
            expire=partial(setattr, server, "expired"),
        )


@asynccontextmanager
async def gitea_host(folder, source, http, sleep):
    repo = running_gitea().add_repo(source)
    line = FaultyLine(repo)

    async def pause(seconds):
        await sleep(seconds)
        repo.await_checks()

    async with httpx.AsyncClient(transport=line) as faulty:
        yield Host(
            connect=lambda: Gitea(repo.url, repo.server.token, faulty, sleep=pause),
            repo=repo,
            fail=line.fail,
            expire=partial(setattr, line, "expired"),
            page_size=3,
            line=line,
        )


HOSTS = {
    "github": partial(github_host, as_app=False),
    "github-app": partial(github_host, as_app=True),
    "gitlab": gitlab_host,
    "gitea": gitea_host,
}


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
