"""Secrets are masked at intake, rights are checked when they are used, and text can be erased."""

import time

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from bot.app.erasing import expire
from bot.change.handover import hand_over_if_orphaned
from bot.config.logs import masked
from bot.domain.problems import Stop
from bot.domain.request import Asker
from bot.features.loops.operations import execute
from bot.features.loops.steps.execution import check_loop
from bot.runtime.active import ActiveRun
from bot.runtime.operation import Actor, Refusal
from bot.store import passes
from bot.store.tables import Run, Task
from bot.store.tasks import instructions_of
from handlers.console.app import mount_console
from handlers.console.session import COOKIE
from handlers.terminal import terminal_asker
from tests.loops.shapes import ECHO, REVIEWED, drawn, fixed, text
from tests.scripts import REQUEST

RANDOM = "q7Zk2mW9xT4vB8nR3pL6hJ1sD5fG0cY2uE7a"
HEX = "9c41e07ab3d2f865" * 2


def eve(stock):
    return Asker(uid="u_eve", name="Eve", place=f"thread:{stock.octo.group}", via="queue")


async def console_pages(stock, asker, *paths):
    with stock.db.write() as session:
        cookies = {COOKIE: passes.issue(session, "session", asker)}
    mount_console(app := web.Application(), stock.worker)
    async with TestClient(TestServer(app), cookies=cookies) as client:
        answers = [await client.get(f"/console/{path}") for path in paths]
        return [(each.status, await each.text()) for each in answers]


def do(stock, actor, operation, **payload):
    with stock.db.write() as session:
        return execute(stock.worker, session, actor, operation, payload)


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        (f"用ghp_{RANDOM}登录", "用[secret]登录"),
        (f"with npm_{RANDOM}.", "with [secret]."),
        (f"Authorization: Bearer {RANDOM}", "Authorization: Bearer [secret]"),
        (f"postgres://app:{RANDOM}@db/shop", "postgres://app:[secret]@db/shop"),
        (f"-----BEGIN PRIVATE KEY-----\n{RANDOM * 2}\n{RANDOM}\n-----END PRIVATE KEY----- ok", "[secret] ok"),
        (f"revert {HEX}, and rename token = refresh_token_from_session", None),
    ],
)
def test_secrets_are_masked_and_other_words_are_not(said, kept):
    assert masked(said) == (kept or said)


async def test_a_pasted_token_is_never_stored_and_the_work_goes_on(stock):
    warning, progress = await stock.say(f"fix the 401 with bf_{HEX} in shop")
    assert "Revoke it" in warning.text and "T1" in progress.text
    owner = Actor(eve(stock), person=True)
    receipt = do(stock, owner, "request_change", repo="shop", text=f"fix the 401 with ghp_{RANDOM}")
    assert "Revoke it" in receipt["warning"]
    assert "Revoke it" in (await stock.say(f"T1: also try ghp_{RANDOM}"))[0].text
    with stock.db.read() as session:
        assert "also try [secret]" in instructions_of(session, session.get_one(Run, 1))[-1].request.text
    assert HEX not in stock.stored() and RANDOM not in stock.stored()


async def test_an_operator_erases_a_task_that_has_ended(stock):
    await stock.say("fix the salary of Zebedee in shop")
    assert "Cancel it" in (await stock.say("erase T1", "u_ann"))[0].text
    await stock.end(report="Zebedee earns little")
    await stock.say("status T1")
    assert "Only an operator" in (await stock.say("erase T1"))[0].text and "Zebedee" in stock.stored()
    assert "I erased" in (await stock.say("erase T1", "u_ann"))[0].text
    assert "Zebedee" not in stock.stored()
    assert "(erased)" in (await stock.say("status T1"))[0].text
    assert "was erased" in (await stock.say("T1: also fix the tax"))[0].text
    assert (await console_pages(stock, eve(stock), "tasks/T1"))[0][0] == 200


async def test_retention_erases_only_what_ended_before_its_time(stock):
    for name in ("Zebedee", "Ysolde", "Xerxes"):
        await stock.say(f"fix the salary of {name} in shop")
    await stock.end(1)
    before = time.time()
    await stock.end(2)
    with stock.db.write() as session:
        assert [expire(session, before), expire(session, before)] == [1, 0]
    assert [name in stock.stored() for name in ("Zebedee", "Ysolde", "Xerxes")] == [False, True, True]


async def test_someone_who_left_the_group_has_no_console_no_loop_and_no_news(stock):
    stock.octo.friends.add("u_eve")
    owner = Actor(eve(stock), person=True)
    do(stock, owner, "create", slug="echo", definition=ECHO)
    do(stock, owner, "test", slug="echo", inputs="hi")
    stock.octo.groups[stock.octo.group].remove("u_eve")

    assert (await console_pages(stock, eve(stock), "tasks"))[0][0] == 401
    with pytest.raises(Stop, match="don't have access"):
        await check_loop(ActiveRun(stock.worker, 1, 0))
    assert {each.channel_id for each in await stock.end()} == {"u_ann"}


@pytest.mark.parametrize("cause", ["rework", "close-out"])
async def test_an_approver_takes_over_a_pull_request_whose_requester_lost_access(stock, cause):
    stock.octo.friends |= {"u_joe", "u_bob", "u_eve"}
    await stock.say(REQUEST, "u_joe", dm=True)
    with stock.db.write() as session:
        run = session.get_one(Run, 1)
        run.cause, run.targets = cause, ["dm:u_eve"]
    stock.worker.config.access.users.clear()

    await hand_over_if_orphaned(ActiveRun(stock.worker, 1, 0))
    sent = await stock.end()
    assert {each.channel_id for each in sent} == {"u_bob"} and "takes this over" in sent[-1].text


async def test_a_request_for_two_repos_leaves_no_trace_of_the_hidden_one(stock):
    stock.octo.friends.add("u_joe")
    await stock.say("add last_seen in shop and vault", "u_joe", dm=True)
    with stock.db.read() as session:
        shop, vault = session.get_one(Task, 1), session.get_one(Task, 2)
        assert "vault" not in f"{shop.title} {shop.linked} {session.get_one(Run, 1).request.text}"
        assert vault.linked == ["T1 (shop)"]
    (_, listing), (status, _) = await console_pages(stock, eve(stock), "tasks", "tasks/T1")
    assert status == 404 and "last_seen" not in listing
    assert "no task T1" in (await stock.say("status T1"))[0].text
    assert "last_seen" in (await stock.say("status T1", "u_bob"))[0].text


async def test_an_agent_cannot_copy_a_loop_without_its_review(stock):
    person, agent = Actor(eve(stock), person=True), Actor(terminal_asker("mcp"), person=False)
    ship = {
        "kind": "action",
        "action": "request_change",
        "arguments": {"repo": fixed("shop"), "text": fixed("x")},
    }
    check = {"kind": "review", "message": text("Ship?")}
    gated = drawn("start>check check.approved>ship check.rejected>end ship>end", check=check, ship=ship)
    do(stock, person, "create", slug="ship", definition=gated)
    do(stock, person, "create", slug="send", definition=REVIEWED)
    do(stock, agent, "create", slug="copy", copyOf="send")

    with pytest.raises(Refusal, match="only after a person's review"):
        do(stock, agent, "edit", slug="copy", expectedRevision=1, definition=ECHO)
    with pytest.raises(Refusal, match="only after a person's review"):
        do(stock, agent, "create", slug="retyped", definition=drawn("start>go go>end", go=ship))
    assert do(stock, agent, "create", slug="kept", definition=gated)["state"] == "enabled"
