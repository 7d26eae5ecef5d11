import hmac
from urllib.parse import urlencode

import pytest
from aiohttp import web

from bot.forges import BadSignature, read_webhook

BODY = b'{"repository": {"full_name": "acme/shop"}}'


def signed(body, secret="s3cret"):
    return {"x-hub-signature-256": "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()}


async def test_a_delivery_names_its_repo_and_a_ping_does_not(repo, aiohttp_server):
    async def receive(request):
        return web.json_response(read_webhook(request.headers, await request.read(), "s3cret"))

    app = web.Application()
    app.router.add_post("/", receive)
    url = (await aiohttp_server(app)).make_url("/")
    assert (await repo.send_webhook(url, "s3cret")).json() == "acme/shop"
    assert (await repo.send_webhook(url, "s3cret", event="ping")).json() is None


@pytest.mark.parametrize(
    ("body", "path"), [(urlencode({"payload": BODY}).encode(), "acme/shop"), (b"{}", None), (b"\xff", None)]
)
def test_other_signed_bodies(body, path):
    assert read_webhook(signed(body), body, "s3cret") == path


@pytest.mark.parametrize(
    ("headers", "secret"),
    [
        ({"X-GitHub-Event": "ping"}, "s3cret"),
        (signed(BODY, "other"), "s3cret"),
        (signed(BODY + b" "), "s3cret"),
        ({"X-Hub-Signature-256": "sha256=签名"}, "s3cret"),
        (signed(BODY, ""), ""),
        ({"X-Gitlab-Token": "other"}, "s3cret"),
        ({"X-Gitlab-Token": ""}, ""),
        ({"X-Gitea-Signature": "s3cret"}, "s3cret"),
    ],
)
def test_a_delivery_without_proof_is_told_what_to_send(headers, secret):
    with pytest.raises(BadSignature, match="X-Hub-Signature-256"):
        read_webhook(headers, BODY, secret)


def test_gitlab_sends_the_secret_itself_and_forgejo_a_bare_digest():
    body = b'{"project": {"path_with_namespace": "a/b/c"}, "repository": {"name": "c"}}'
    assert read_webhook({"X-Gitlab-Token": "s3cret"}, body, "s3cret") == "a/b/c"
    digest = hmac.new(b"s3cret", BODY, "sha256").hexdigest()
    assert read_webhook({"X-Forgejo-Signature": digest}, BODY, "s3cret") == "acme/shop"
