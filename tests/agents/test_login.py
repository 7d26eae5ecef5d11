import json

import httpx
import pytest

from bot.agents.gateway import Gateway
from bot.agents.login import Login, find_login
from bot.domain.problems import Stop


def home_with(tmp_path, settings):
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/settings.json").write_text(json.dumps(settings), encoding="utf-8-sig")
    return {"HOME": str(tmp_path)}


def test_the_login_can_come_from_claude_codes_settings(tmp_path):
    env = home_with(
        tmp_path, {"env": {"ANTHROPIC_AUTH_TOKEN": "saved", "ANTHROPIC_BASE_URL": "https://relay.test/"}}
    )
    login = find_login(env)
    assert (login.base_url, login.headers) == ("https://relay.test", {"authorization": "Bearer saved"})
    assert find_login(env | {"ANTHROPIC_API_KEY": "given\n"}).headers == {"x-api-key": "given"}


def test_a_login_that_the_gateway_cannot_carry_is_named(tmp_path):
    with pytest.raises(Stop, match="apiKeyHelper"):
        find_login(home_with(tmp_path, {"apiKeyHelper": "pass show key"})).require()


async def test_a_good_login_is_checked_once_until_it_is_forgotten(model):
    login = Login(model.url, model.key)
    async with httpx.AsyncClient(trust_env=False) as http:
        await login.check(http)
        model.key = "rotated"
        await login.check(http)
        login.forget()
        with pytest.raises(Stop, match="refused the key"):
            await login.check(http)


async def test_custom_headers_reach_the_relay_and_are_secret(tmp_path, model):
    headers = "X-Team: shop\nX-Relay-Key: Bearer 0123456789abcdef"
    given = {"ANTHROPIC_API_KEY": model.key, "ANTHROPIC_BASE_URL": model.url}
    login = find_login(given | {"HOME": str(tmp_path), "ANTHROPIC_CUSTOM_HEADERS": headers})
    async with httpx.AsyncClient(trust_env=False) as http:
        gateway = Gateway(login, http, 1, lambda spend: None)
        transport = httpx.AsyncHTTPTransport(uds=str(tmp_path / "s"))
        async with gateway.serve(tmp_path / "s"), httpx.AsyncClient(transport=transport) as client:
            await client.post("http://x/v1/messages", json={}, headers={"x-api-key": gateway.token})

    assert model.requests[0].headers["x-team"] == "shop" and login.secrets == [model.key, "0123456789abcdef"]
