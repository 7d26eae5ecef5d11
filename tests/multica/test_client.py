from dataclasses import replace
from types import SimpleNamespace

import httpx
import pytest
from pydantic import SecretStr

from bot.config import Config
from bot.domain.problems import Stop
from bot.features.multica.api.client import Multica, MulticaError
from bot.features.multica.readiness import check_key


@pytest.fixture
async def client(multica):
    async with httpx.AsyncClient(trust_env=False) as http:
        client = Multica(f"{multica.url}/api/", multica.token, http)
        yield replace(client, workspace=(await client.workspaces())[-1])


async def open_issue(client, key="k1"):
    return await client.open_issue("Cap it", "The brief.", key=key, agent=(await client.agents())[0])


@pytest.mark.parametrize(("status", "search"), [("todo", ()), ("done", ()), ("todo", ("stale",))])
async def test_a_create_whose_answer_was_lost_is_not_made_twice(client, multica, status, search):
    multica.fail("create", "lost")
    with pytest.raises(MulticaError) as raised:
        await open_issue(client)
    multica.issues[0].status = status
    multica.fail("search", *search)

    assert raised.value.is_transient and (await open_issue(client)).id == multica.issues[0].id
    assert len(multica.issues) == len(multica.runs) == 1


async def test_the_same_title_with_another_key_is_another_issue(client):
    assert (await open_issue(client, "k12")).id != (await open_issue(client, "k1")).id


async def test_a_repeated_instruction_starts_one_run_and_a_note_none(client, multica):
    issue = await open_issue(client)
    multica.fail("comment", "lost")
    with pytest.raises(MulticaError):
        await client.instruct(issue.id, "/note Fix it.", key="k2")
    await client.instruct(issue.id, "/note Fix it.", key="k2")
    for _ in range(2):
        await client.note(issue.id, "[@Thinker](mention://agent/1) it passed", key="k3")

    instruction, note = multica.issues[0].comments
    assert [run.prompt for run in multica.runs] == ["The brief.", instruction["content"]]
    assert "it passed" in note["content"] and "mention://" not in note["content"]


async def test_a_refusal_is_read_whatever_its_content_type_and_shows_no_key(client):
    wrong = replace(client, token="mul_expired")
    with pytest.raises(MulticaError, match="401 invalid token") as raised:
        await wrong.me()
    assert not raised.value.is_transient and "mul_expired" not in repr(wrong)


async def test_a_rate_limit_says_how_long_to_wait(client, multica):
    multica.fail("agents", "limited")
    with pytest.raises(MulticaError) as raised:
        await client.agents()
    assert raised.value.is_transient and raised.value.retry_after == 1


async def test_a_missing_repo_an_offline_runtime_and_a_private_agent_are_each_named(client, multica):
    config = Config(
        multica={"api_url": multica.url, "workspace": "acme"}, agents={"coder": {"multica": "Builder"}}
    )
    secrets = SimpleNamespace(multica_key=lambda _: ("MULTICA_TOKEN", SecretStr(multica.token)))
    services = SimpleNamespace(config=config, secrets=secrets, http=client.http)
    multica.workspaces[-1]["repos"] = [{"url": "git@git.example:acme/shop.git"}]

    async def check(repo="shop"):
        return await check_key(services, "", ["coder"], f"https://git.example/acme/{repo}")

    assert await check() == "acme, Builder"
    with pytest.raises(Stop, match="not a repo of the multica workspace"):
        await check("web")
    multica.runtime["status"] = "offline"
    with pytest.raises(Stop, match="no runtime that is online"):
        await check()
    multica.agents[0] |= {"owner_id": "bob", "permission_mode": "private"}
    with pytest.raises(Stop, match="someone else's agent"):
        await check()
