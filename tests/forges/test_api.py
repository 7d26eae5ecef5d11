import pickle

import httpx
import pytest
from aiohttp import web

from bot.forges import ForgeError, Token


@pytest.fixture
def answering(connect):
    """A forge whose every call gets this reply from memory, and the requests that it made."""

    def make(status, url="https://git.example/acme/shop", api_url=None, **reply):
        requests = []

        def answer(request):
            requests.append(request)
            return httpx.Response(status, **reply)

        client = httpx.AsyncClient(transport=httpx.MockTransport(answer))
        return connect(url, Token("s3cret"), client, api_url=api_url), requests

    return make


async def failure(call):
    with pytest.raises(ForgeError) as caught:
        await call
    return caught.value


@pytest.mark.parametrize(
    ("url", "api_url", "git_root", "api"),
    [
        ("git@github.com:acme/shop.git", None, "https://github.com", "https://api.github.com"),
        ("https://acme.ghe.com/acme/shop", None, "https://acme.ghe.com", "https://api.acme.ghe.com"),
        ("ssh://git@git.example:2222/acme/shop", None, "https://git.example", "https://git.example/api/v3"),
        ("http://git.example:81/acme/shop", None, "http://git.example:81", "http://git.example:81/api/v3"),
        ("https://git.example/acme/shop", "https://a.example/", "https://git.example", "https://a.example"),
    ],
)
async def test_addresses_follow_the_kind_of_github(answering, url, api_url, git_root, api):
    forge, requests = answering(404, url, api_url)
    await failure(forge.access())
    assert (forge.url, requests[0].url) == (f"{git_root}/acme/shop.git", f"{api}/repos/acme/shop")


@pytest.mark.parametrize(
    "url", ["/srv/shop", "https://git.example/acme", "https://git.example/a/b/tree/main"]
)
async def test_a_url_that_names_no_repo_is_refused(connect, url):
    with pytest.raises(ForgeError, match="OWNER/NAME"):
        connect(url, Token("t"))


@pytest.mark.parametrize(("how", "expected"), [("500", [1, 2]), ("lost", [1, 2]), ("rate_limit", [1, 1])])
async def test_passing_faults_are_waited_out(forge, github, waits, how, expected):
    github.fail("get_repo", how, times=2)
    assert (await forge.access()).can_push
    assert waits == expected


async def test_a_lasting_outage_ends_in_an_error(forge, github):
    github.fail("get_repo", "500", times=99)
    assert (await failure(forge.access())).kind == "unavailable"
    assert len(github.calls) == 4


async def test_a_spent_hourly_quota_says_until_when_at_once(forge, github, waits):
    github.fail("get_repo", "quota")
    with pytest.raises(ForgeError, match=r"until \d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC"):
        await forge.access()
    assert waits == []


@pytest.mark.parametrize(
    ("status", "reply", "expected"),
    [
        (429, {"text": "Slow down"}, [60, 120]),
        (403, {"json": {"message": "You have exceeded a secondary rate limit"}}, [60, 120]),
        (200, {"json": {"errors": [{"type": "RATE_LIMITED", "message": "Spent"}]}}, [60, 120]),
        (403, {"headers": {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1"}}, [1, 1, 1]),
    ],
)
async def test_every_form_of_rate_limit_is_waited_for_within_bounds(
    answering, waits, status, reply, expected
):
    forge, _ = answering(status, **reply)
    assert (await failure(forge.access())).kind == "unavailable"
    assert waits == expected


@pytest.mark.parametrize("draft", [False, True])
async def test_missing_rights_are_not_mistaken_for_a_rate_limit(publish, repo, waits, draft):
    await publish()
    repo.can_push = False
    assert (await failure(publish(draft=draft))).kind == "rights"
    assert waits == []


async def test_a_login_page_in_place_of_the_api_is_explained(answering):
    forge, _ = answering(200, text="<html>Sign in</html>")
    assert "API address" in str(await failure(forge.access()))


async def test_an_error_that_echoes_the_token_hides_it_and_can_be_stored(answering):
    forge, _ = answering(401, json={"message": "Bad token s3cret"})
    error = pickle.loads(pickle.dumps(await failure(forge.access())))
    assert error.kind == "login"
    assert "Bad token ***" in str(error)


async def test_a_redirect_to_another_server_goes_without_the_token(connect, aiohttp_server):
    tokens = []

    async def answer(request):
        tokens.append(request.headers.get("Authorization"))
        if request.path != "/moved":
            raise web.HTTPTemporaryRedirect(second.make_url("/moved"))
        return web.json_response({"owner": {"id": 1, "login": "acme"}, "private": False, "archived": False})

    def app():
        application = web.Application()
        application.router.add_get("/{path:.*}", answer)
        return application

    first, second = await aiohttp_server(app()), await aiohttp_server(app())
    assert (await connect(str(first.make_url("/acme/shop")), Token("s3cret")).access()).public
    assert tokens == ["Bearer s3cret", None]
