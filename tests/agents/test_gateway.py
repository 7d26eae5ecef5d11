import asyncio
import tempfile
from pathlib import Path

import httpx
import pytest

from bot.agents.gateway import Gateway
from bot.agents.login import Login
from bot.agents.waiting import pause_after
from handlers.demo.model import Step
from tests.scripts import Hold

BODY = {"model": "claude-opus-5-6", "messages": [], "stream": True}


@pytest.fixture
async def through(model):
    async with httpx.AsyncClient(trust_env=False) as http:
        gateway = Gateway(
            Login(model.url, model.key), http, budget=1, on_spend=lambda spend: None, unpriced_tokens=3000
        )
        with tempfile.TemporaryDirectory() as folder:
            transport = httpx.AsyncHTTPTransport(uds=f"{folder}/socket")
            client = httpx.AsyncClient(
                transport=transport, base_url="http://x", headers={"x-api-key": gateway.token}
            )
            async with gateway.serve(Path(folder, "socket")), client:
                yield client, gateway


async def test_requests_made_at_once_stop_at_the_budget(through, model):
    client, gateway = through
    model.script(Step("hi", tokens=(100_000, 10_000), repeat=True), role=None)
    replies = await asyncio.gather(*(client.post("/v1/messages", json=BODY) for _ in range(6)))

    assert sorted(reply.status_code for reply in replies) == [200, 200, 402, 402, 402, 402]
    assert gateway.spend.usd == pytest.approx(1.2) and model.requests[0].headers["x-api-key"] == model.key


async def test_only_plain_messages_calls_with_the_runs_token_pass(through, model):
    client, _ = through
    replies = [
        await client.post("/v1/messages", json=BODY, headers={"x-api-key": "guess"}),
        await client.post("/v1/messages/batches", json=BODY),
        await client.post("/v1/messages", json=BODY | {"tools": [{"type": "web_fetch_20250910"}]}),
        await client.post("/v1/messages", json=BODY | {"mcp_servers": [{"url": "x"}]}),
        await client.post(
            "/v1/messages", json=BODY | {"messages": [{"content": [{"source": {"type": "url"}}]}]}
        ),
        await client.post("/v1/messages", content=b"[1"),
    ]
    assert [reply.status_code for reply in replies] == [401, 404, 403, 403, 403, 400] and not model.requests


async def test_a_caller_that_hangs_up_still_pays(through, model):
    (client, gateway), hold = through, Hold()
    model.script(hold.at(Step("hi", tokens=(0, 50_000))), role=None)
    abandoned = asyncio.create_task(client.post("/v1/messages", json=BODY))
    await hold.wait()
    abandoned.cancel()
    await asyncio.wait([abandoned])
    hold.release()

    assert (await client.post("/v1/messages", json=BODY)).status_code == 402
    assert gateway.spend.usd == pytest.approx(1)


@pytest.mark.parametrize(
    ("status", "headers", "waited", "pause"),
    [
        (529, {}, 0, 0.5),
        (502, {}, 100, 30),
        (429, {"retry-after": "90"}, 0, 90),
        (429, {"retry-after": "soon"}, 0, 0.5),
        (429, {"retry-after": "3600"}, 0, None),
        (529, {}, 290, None),
        (500, {"x-should-retry": "false"}, 0, None),
        (401, {}, 0, None),
    ],
)
def test_a_passing_failure_is_waited_out_within_a_limit(status, headers, waited, pause):
    assert pause_after(status, headers, waited) == pause


async def test_a_stalled_stream_does_not_hold_up_the_next_try(through, model, monkeypatch):
    client, _ = through
    monkeypatch.setattr("bot.agents.gateway.ABANDONED_SECONDS", 0.1)
    model.script(Step("never", breaks="stall"), Step("at last"), role=None)
    async with client.stream("POST", "/v1/messages", json=BODY):
        pass
    assert "at last" in (await client.post("/v1/messages", json=BODY, timeout=60)).text


@pytest.mark.parametrize(
    ("step", "code"),
    [
        (Step("x" * 120_000, tokens=None, repeat=True), "over_budget"),
        (Step("hi", model="our-own", repeat=True), "model.over_tokens"),
    ],
    ids=["no usage", "no price"],
)
async def test_an_unknown_cost_is_shown_as_that_and_still_meets_a_limit(through, model, step, code):
    client, gateway = through
    model.script(step, role=None)
    statuses = [(await client.post("/v1/messages", json=BODY)).status_code for _ in range(3)]
    assert statuses == [200, 200, 402] and gateway.problem.code == code and not gateway.spend.exact
