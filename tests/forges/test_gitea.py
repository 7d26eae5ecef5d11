import asyncio

import pytest
from aiohttp import web

from bot.forges import Gitea, read_webhook
from tests.servers.gitea import running_gitea
from tests.servers.github.repo import BOT_LOGIN


@pytest.fixture
def repo(source):
    return running_gitea().add_repo(source)


@pytest.fixture
def forge(repo, http, sleep):
    return Gitea(repo.url, repo.server.token, http, sleep=sleep)


async def test_a_quiet_pull_request_shows_no_update_until_a_review(forge, publish, repo):
    await publish()
    repo.age()
    [before], [again] = await forge.open_pulls(), await forge.open_pulls()
    repo.review(1, "bob", "", inline=[("a", 1, "Rename")])
    assert before.updated == again.updated != (await forge.pull_request(1)).updated


async def test_a_team_that_only_reads_is_not_trusted_though_its_members_can_be_assigned(forge, publish, repo):
    for level, members in (("read", ["eve"]), ("write", ["bob", BOT_LOGIN])):
        units = dict.fromkeys(["repo.code", "repo.pulls", "repo.issues"], level)
        team = repo.server.call("POST", "/orgs/acme/teams", name=level, permission="read", units_map=units)
        repo.call("PUT", f"/teams/{level}")
        for login in members:
            repo.server.call("PUT", f"/teams/{team['id']}/members/{login}")
    await publish()
    for login in ("eve", "bob"):
        repo.comment(1, login, "Do this")
    assert "eve" in [user["login"] for user in repo.call("GET", "/assignees")]
    assert [comment.trusted for comment in await forge.feedback(1)] == [False, True]


async def test_without_access_to_actions_a_failure_keeps_its_link(forge, repo):
    repo.set_ci(repo.tip("main"), "red", log="unseen")
    [failure] = (await forge.ci(repo.tip("main"), logs=True)).failures
    assert (failure.url, failure.log) == (f"{repo.url}/actions/runs/1/jobs/0", "")


async def test_its_own_deliveries_are_accepted_as_json_and_as_a_form(repo, aiohttp_server):
    deliveries = asyncio.Queue()

    async def receive(request):
        deliveries.put_nowait((request.headers, await request.read()))
        return web.Response()

    app = web.Application()
    app.router.add_post("/", receive)
    url = str((await aiohttp_server(app)).make_url("/"))
    for kind in ("json", "form"):
        config = {"url": url, "content_type": kind, "secret": "s3cret"}
        repo.call("POST", "/hooks", type="gitea", active=True, events=["issues"], config=config)
    repo.add_issue("Crash", "")
    for _ in range(2):
        assert read_webhook(*await deliveries.get(), "s3cret") == repo.name
