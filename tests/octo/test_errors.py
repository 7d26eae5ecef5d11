import httpx
import pytest

from bot.domain.chat import Channel
from bot.octo import OctoClient, OctoError

ANN = Channel(id="u_ann", type=1)


async def failure(call):
    with pytest.raises(OctoError) as caught:
        await call
    return caught.value


def answering(status, **content):
    transport = httpx.MockTransport(lambda request: httpx.Response(status, **content))
    return OctoClient("http://octo.test/api", "bf_secret", httpx.AsyncClient(transport=transport))


@pytest.mark.parametrize(
    ("how", "status", "retry_after"), [("429", 429, 1), ("503", 503, None), ("status0", 200, None)]
)
async def test_a_passing_fault_is_retryable_and_tried_once(octo, client, how, status, retry_after):
    octo.fail("sendMessage", how)
    error = await failure(client.send(ANN, "hi", key="k"))
    assert (error.status, error.retryable, error.retry_after) == (status, True, retry_after)
    assert (len(octo.calls), octo.sent) == (1, [])
    assert await client.send(ANN, "hi", key="k") == octo.sent[0].id


async def test_an_outage_lasts_until_it_is_healed(octo, client):
    octo.fail("*", "status0", times=None)
    assert (await failure(client.events(0))).retryable
    assert (await failure(client.register())).retryable
    octo.heal()
    assert await client.events(0) == []


async def test_known_refusals_are_final_and_say_what_to_do(octo, client):
    error = await failure(client.send(Channel(id="u_eve", type=1), "hi", key="k"))
    assert (error.status, error.code, error.retryable) == (403, "not_friend", False)
    assert "add the bot as a friend" in str(error)
    error = await failure(client.members(octo.add_group(["u_ann"], with_bot=False)))
    assert (error.status, error.code, error.retryable) == (403, "not_group_member", False)
    theirs = octo.say("u_ann", "mine")["message"]["message_id"]
    error = await failure(client.edit(ANN, str(theirs), "no"))
    assert (error.code, error.retryable) == ("message_edit_forbidden", False)


async def test_an_edit_that_overtakes_its_send_is_retryable(octo, client):
    message_id = await client.send(ANN, "started", key="k")
    octo.fail("edit", "not_found")
    error = await failure(client.edit(ANN, message_id, "done"))
    assert (error.status, error.code, error.retryable) == (404, "message_not_found", True)


async def test_a_400_is_retryable_only_where_the_server_cannot_explain_it(octo, client):
    error = await failure(client.create_thread(octo.group, "", "1"))
    assert (error.status, error.retryable) == (400, octo.mode == "old")


async def test_a_bad_token_is_unauthorised_on_every_route(octo, http):
    client = OctoClient(octo.url, "bf_wrong", http)
    for error in (await failure(client.register()), await failure(client.events(25))):
        assert (error.status, error.unauthorised, error.retryable) == (401, True, octo.mode == "old")
        assert "BotFather" in str(error)


@pytest.mark.parametrize("token", ["", "bf_secret\nmore", "bf_secret密"])
async def test_a_mangled_token_is_refused_without_being_quoted(octo, http, token):
    error = await failure(OctoClient(octo.url, token, http).register())
    assert error.unauthorised
    assert "secret" not in str(error)


async def test_a_token_that_the_server_repeats_is_hidden():
    error = await failure(answering(401, json={"msg": "no such token: bf_secret"}).heartbeat())
    assert "no such token: [token]" in str(error)


async def test_a_server_fault_behind_a_wire_400_is_retryable():
    body = {"error": {"code": "err.server.bot_api.send_failed", "http_status": 500}}
    error = await failure(answering(400, json=body).send(ANN, "hi", key="k"))
    assert (error.status, error.code, error.retryable) == (500, "send_failed", True)


async def test_a_wrong_address_points_at_the_api_url(octo, http):
    for client in (
        OctoClient(f"{octo.url}/wrong", octo.token, http),
        OctoClient("/api", octo.token, http),
        answering(200, text="<html>the web client</html>"),
        answering(200, json={"hello": "world"}),
        answering(301, headers={"Location": "/login"}),
    ):
        assert "API URL" in str(await failure(client.register()))


@pytest.mark.parametrize("value", ["../heartbeat", "a/b", "a?b", "..", "", "a\n"])
async def test_an_id_that_would_change_the_path_is_never_sent(octo, client, value):
    for call in (client.members(value), client.create_thread(value, "T1", "1"), client.ack(value)):
        assert (await failure(call)).code == "request_invalid"
    assert octo.calls == []
