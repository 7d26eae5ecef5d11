import httpx
import pytest

from bot.domain.chat import Attachment, Channel
from bot.octo import OctoClient, OctoError, read_message

DM = Channel(id="u_ann", type=1)


def at(url):
    return Attachment(name="crash.log", url=url, kind="file")


async def refusal(call):
    with pytest.raises(OctoError, match=r"crash\.log") as caught:
        await call
    return caught.value.code


@pytest.fixture
async def redirecting():
    """A client on a mock, where every URL redirects to its `to` parameter, and the requests made."""
    requests = []

    def answer(request):
        requests.append(request)
        to = request.url.params.get("to")
        return httpx.Response(302, headers={"Location": to}) if to else httpx.Response(200, text="ok")

    async with httpx.AsyncClient(transport=httpx.MockTransport(answer)) as http:
        yield OctoClient("https://octo.example/api", "bf_token", http), requests


async def test_a_quoted_file_is_fetched_and_storage_never_sees_the_token(octo, client):
    file = octo.say_payload(
        "u_ann", {"type": 8, "name": "崩 #1.log", "url": octo.add_file("崩 #1.log", b"boom")}
    )
    message = read_message(octo.say("u_ann", "why?", quote=file), await client.register())
    [attachment] = message.attachments
    assert (attachment.name, attachment.kind, message.unread) == ("崩 #1.log", "file", [])
    assert await client.download(attachment, limit=4) == b"boom"
    assert ["Authorization" in headers for headers in octo.storage_requests] == [False]
    [earlier] = await client.history(DM, before_seq=message.seq, limit=5)
    assert (earlier.text, earlier.attachments) == ("", [attachment])


async def test_images_past_the_limit_are_named_as_unread(octo, client):
    blocks = [{"type": "image", "url": f"file/{index}.png"} for index in range(12)]
    forward = {"type": 11, "msgs": [{"payload": {"type": 14, "content": blocks}}, {"payload": {"type": 5}}]}
    message = read_message(octo.say_payload("u_ann", forward), await client.register())
    assert [attachment.kind for attachment in message.attachments] == ["image"] * 10
    assert message.unread == ["image", "image", "video"]


async def test_a_file_that_is_too_large_or_gone_is_refused(octo, client):
    assert await refusal(client.download(at(octo.add_file("a", b"12345")), limit=4)) == "too_large"
    assert await refusal(client.download(at("file/preview/gone"), limit=4)) == "http_error"


async def test_another_port_has_to_be_allowed(octo, client):
    attachment = at(f"{octo.storage_url}/{octo.add_file('a', b'boom')}")
    assert await refusal(client.download(attachment, limit=9, hosts=["127.0.0.1"])) == "host_not_allowed"
    assert octo.storage_requests == []
    hosts = [octo.storage_url.removeprefix("http://")]
    assert await client.download(attachment, limit=9, hosts=hosts) == b"boom"


@pytest.mark.parametrize(
    ("url", "with_token"),
    [
        ("/file/a.log", True),
        ("https://octo.example/api/v1/bot/file/download/a.log", True),
        ("https://octo.example/api/v1/bot/groups", False),
        ("https://Files.example/a.log", False),
    ],
)
async def test_the_token_goes_only_to_the_download_route(redirecting, url, with_token):
    client, requests = redirecting
    assert await client.download(at(url), limit=9, hosts=["files.example"]) == b"ok"
    assert ["Authorization" in request.headers for request in requests] == [with_token]


@pytest.mark.parametrize(
    "url",
    [
        "../../groups",
        "file/%2e%2e/%2e%2e/groups",
        "file/%252e%252e/groups",
        "a\\..\\..\\groups",
        "https://octo.example/api/v1/bot/file/download/../../groups",
        "//other.example/a",
        "https://octo.example@other.example/a",
        "https://octo.example:8443/a",
        "https://octo.example:port/a",
        "ftp://octo.example/a",
    ],
)
async def test_an_address_that_leads_elsewhere_is_not_asked(redirecting, url):
    client, requests = redirecting
    await refusal(client.download(at(url), limit=9))
    assert requests == []


async def test_an_allowed_host_cannot_redirect_to_another(redirecting):
    client, requests = redirecting
    attachment = at("https://octo.example/go?to=https://other.example/a")
    assert await refusal(client.download(attachment, limit=9)) == "host_not_allowed"
    assert len(requests) == 1


@pytest.mark.parametrize(
    ("name", "sent_as"), [("报告 1.md", "报告 1.md"), ("a/fix.patch", "a-fix.patch.txt")]
)
async def test_a_file_is_sent_under_a_name_that_octo_takes(octo, client, name, sent_as):
    message_id = await client.send_file(DM, name, b"\x00report", key="report")
    assert [sent.file for sent in octo.sent] == [(sent_as, b"\x00report")]
    assert await client.find_sent(DM, "report", await client.register()) == message_id
