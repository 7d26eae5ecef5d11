import asyncio
import tempfile
from pathlib import Path

import httpx
import pytest

from bot.engine.gateway import Gateway
from bot.engine.login import Login
from handlers.demo.model import Step
from tests.scripts import Hold

BODY = {"model": "claude-opus-5-6", "messages": [], "stream": True}


@pytest.fixture
async def through(model):
    async with httpx.AsyncClient(trust_env=False) as http:
        gateway = Gateway(Login(model.url, model.key), http, budget=1, on_spend=lambda usd: None)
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
    assert gateway.spent == pytest.approx(1.2) and model.heard[0].headers["x-api-key"] == model.key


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
    assert [reply.status_code for reply in replies] == [401, 404, 403, 403, 403, 400] and not model.heard


async def test_a_caller_that_hangs_up_still_pays(through, model):
    (client, gateway), hold = through, Hold()
    model.script(hold.at(Step("hi", tokens=(0, 50_000))), role=None)
    abandoned = asyncio.create_task(client.post("/v1/messages", json=BODY))
    await hold.wait()
    abandoned.cancel()
    await asyncio.wait([abandoned])
    hold.release()

    assert (await client.post("/v1/messages", json=BODY)).status_code == 402
    assert gateway.spent == pytest.approx(1)
