import asyncio
import subprocess
from datetime import timedelta

import pytest

from bot.forges import Access, App, ForgeError, Token
from tests.servers.github import GitHubServer
from tests.servers.github.repo import GIT_ENV, git


@pytest.fixture
def app(connect, github, repo):
    return connect(repo.url, App(*github.add_app()))


@pytest.fixture(params=["forge", "app"])
def either(request, github, http):
    return request.getfixturevalue(request.param)


async def run_git(config, folder, *args):
    env = GIT_ENV | {"GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(len(config))}
    for index, (key, value) in enumerate(config.items()):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    done = await asyncio.to_thread(subprocess.run, ["git", *args], cwd=folder, env=env, capture_output=True)
    return done.returncode == 0


async def test_git_clones_and_pushes_with_the_config(either, repo, tmp_path):
    config = await either.git_config()
    assert not await run_git({}, tmp_path, "clone", either.url, "clone")
    assert await run_git(config, tmp_path, "clone", either.url, "clone")
    git(tmp_path / "clone", "commit", "--allow-empty", "-m", "More")
    assert await run_git(config, tmp_path / "clone", "push", "origin", "HEAD:refs/heads/new")
    assert repo.tip("new") == git(tmp_path / "clone", "rev-parse", "HEAD")


async def test_a_push_needs_rights_and_a_live_token(forge, github, repo, source):
    push = (await forge.git_config(), source, "push", forge.url, "main:refs/heads/new")
    github.expire_token()
    assert not await run_git(*push)
    github.restore_token()
    repo.can_push = False
    assert not await run_git(*push)
    repo.can_push = True
    assert await run_git(*push)


@pytest.mark.parametrize(
    ("change", "public", "can_push"),
    [
        ({"private": False}, True, True),
        ({"can_push": False}, False, False),
        ({"archived": True}, False, False),
    ],
)
async def test_access_reports_visibility_and_push_rights(either, repo, change, public, can_push):
    vars(repo).update(change)
    assert await either.access() == Access(public=public, can_push=can_push)


async def test_an_expired_token_is_a_login_error_and_is_not_retried(forge, github):
    github.expire_token()
    with pytest.raises(ForgeError, match="renew the token") as caught:
        await forge.access()
    assert (caught.value.kind, github.calls) == ("login", ["get_repo"])


async def test_a_token_may_end_in_a_newline(connect, github, repo):
    assert (await connect(repo.url, Token(github.token + "\n")).access()).can_push


@pytest.mark.parametrize("login", [Token(""), Token("secret\nmore"), Token("secret密"), App(1, "secret")])
async def test_a_garbled_login_is_refused_without_being_shown(connect, github, repo, login):
    with pytest.raises(ForgeError) as caught:
        await connect(repo.url, login).access()
    assert (caught.value.kind, github.calls) == ("login", [])
    assert "secret" not in f"{caught.value} {login!r}"


async def test_another_apps_key_is_a_login_error(connect, github, repo, tmp_path):
    github.add_app()
    with pytest.raises(ForgeError, match="App's id and key"):
        await connect(repo.url, App(*GitHubServer(tmp_path).add_app())).access()


async def test_an_app_shares_one_token_that_is_narrowed_to_the_repo(app, github, publish):
    await asyncio.gather(app.access(), app.git_config(), publish(app))
    assert [token.repositories for token in github.app_tokens.values()] == [["shop"]]


async def test_an_app_token_is_renewed_before_it_expires(app, github):
    github.app_token_life = timedelta(minutes=5)
    assert await app.git_config() != await app.git_config()


async def test_a_revoked_app_token_is_replaced(app, github):
    await app.access()
    github.expire_token()
    assert (await app.access()).can_push
    assert github.calls.count("create_token") == 2


async def test_an_app_whose_new_token_fails_too_gives_up(app, github):
    github.app_token_life = timedelta(0)
    with pytest.raises(ForgeError) as caught:
        await app.access()
    assert (caught.value.kind, github.calls.count("create_token")) == ("login", 2)
