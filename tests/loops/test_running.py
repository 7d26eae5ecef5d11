"""Runs carried out in this process, step by step, on a real database and through the real gateway."""

import asyncio
import contextlib
import json
import sqlite3
import time
from dataclasses import replace

import pytest
from sqlalchemy import select

from bot.agents.login import Login
from bot.config import Config, Secrets
from bot.domain.outcome import Outcome, Result
from bot.domain.request import Request
from bot.features.loops.graph import Schedule
from bot.features.loops.operations import execute
from bot.features.loops.running.scheduling import next_tick, start_scheduled
from bot.features.loops.running.tables import Step as Stored
from bot.features.loops.terminal import run_queued_here
from bot.runtime.operation import Actor, Refusal
from bot.runtime.services import Startup, open_services
from bot.runtime.worker import open_worker
from bot.store.report import end_run
from bot.store.tables import CallRecord, Instruction, Outgoing, Run, Task
from handlers.chat.router import respond
from handlers.chat.turn import Turn
from handlers.demo.model import Step
from handlers.terminal import terminal_asker
from tests.desk import asker
from tests.loops.desk import Desk
from tests.loops.shapes import ECHO, REVIEWED, asking, drawn, fixed, ref, text
from tests.scripts import Hold
from tests.team import until

CONFIG = {
    "access": {"operators": ["u_ann"], "users": ["u_bob", "u_cat", "u_dan"]},
    "engine": {"model": "claude-sonnet-4-5"},
    "agents": {"qa": {"model": "haiku", "prompt": "Be strict."}},
    "repos": {
        "shop": {"url": "https://git.invalid/shop.git", "reviewers": [{"octo": "u_dan"}]},
        "vault": {"url": "https://git.invalid/vault.git", "access": {"users": ["u_cat"]}},
    },
}
NASTY = 'it\'s "q" `id` $(echo hi) {{inputs.text}} @all'


def action(name, **arguments):
    return {"kind": "action", "action": name, "arguments": arguments}


def returning(path):
    return {"kind": "return", "value": ref(path)}


CHANGE = action("request_change", repo=fixed("shop"), text=ref("inputs.text"))


class Floor(Desk):
    def start(self, definition, inputs="x", by="bob"):
        slug = f"loop-{len(self.rows(Task))}"
        made = self.do("create", by=by, slug=slug, definition=definition)
        assert made["valid"], made["faults"]
        return self.do("run", by=by, slug=slug, inputs=inputs)["run"]

    async def run(self, *args, **more):
        return await self.settle(self.start(*args, **more))

    def end_last(self, outcome):
        with self.worker.db.write() as session:
            run = session.scalar(select(Run).where(Run.task.has(kind="change")).order_by(Run.id.desc()))
            end_run(
                session, self.worker.config, run, Result(outcome=outcome, shape="answered", summary="So.")
            )

    def act(self, actor, operation, **payload):
        with self.worker.db.write() as session:
            return execute(self.worker, session, actor, operation, payload)

    def configure(self, **changes):
        self.worker.services.config = Config(**CONFIG | changes)


@pytest.fixture
async def floor(tmp_path, model):
    startup = Startup(
        Config(**CONFIG), tmp_path, secrets=Secrets.model_construct(), login=Login(model.url, model.key)
    )
    async with open_services(startup) as services, open_worker(services, "serve") as worker:
        yield Floor(worker)


async def test_settings_are_inherited_or_overridden_and_a_zero_is_sent(floor, model):
    model.script(Step("Hello", repeat=True), role=None)
    plain = await floor.run(asking())
    zeros = await floor.run(asking(temperature=0, topK=0, thinkingBudget=0))
    await floor.run(asking(role="qa"))
    first, second, third = (heard.body for heard in model.requests)

    assert (
        first.keys() == {"model", "max_tokens", "messages", "stream"}
        and first["model"] == "claude-sonnet-4-5"
    )
    assert plain["nodes"][1]["output"]["text"] == "Hello" and plain["costUsd"] == pytest.approx(0.009)
    assert (second["temperature"], second["top_k"], second["thinking"]) == (0, 0, {"type": "disabled"})
    details = zeros["nodes"][1]["details"]
    assert details["requested"] == {"temperature": 0, "topK": 0, "thinkingBudget": 0}
    assert details["sent"].items() <= second.items() and details["sent"]["temperature"] == 0
    assert third["model"].startswith("claude-haiku-") and third["system"] == "Be strict."

    started = floor.start(asking(temperature=0))
    floor.configure(engine={"model": "claude-opus-4-7"})
    refused = await floor.settle(started)
    assert (
        "does not take temperature" in refused["error"] and not refused["nodes"] and len(model.requests) == 3
    )


async def test_a_failed_node_fails_the_run_and_a_resume_repeats_only_that(floor, model):
    one = {"kind": "inference", "prompt": ref("inputs.text"), "fields": {"tags": "list"}}
    two = {"kind": "inference", "prompt": text("Tags: {{one.data.tags}}"), "fields": {"n": "number"}}
    answers = [Step('{"tags": ["a", "b"]}'), Step("down", status=400), Step('{"m": 1}'), Step('{"n": 0}')]
    model.script(*answers, role=None)
    status = await floor.run(
        drawn("start>one one>two two>end", one=one, two=two, end=returning("two.data.n")), NASTY
    )
    assert status["state"] == "failed" and [each["state"] for each in status["nodes"]] == [
        "done",
        "done",
        "failed",
    ]
    assert floor.refused("resume", by="cat", run="T1").code == "not_found"

    floor.do("edit", slug="loop-0", expectedRevision=1, definition=ECHO, publish=True)
    floor.do("resume", run="T1")
    assert floor.refused("resume", run="T1").code == "conflict"
    assert "has no JSON field n" in (await floor.settle("T1"))["error"]
    floor.say("retry T1")
    status = await floor.settle("T1")
    assert (status["state"], status["output"], status["version"]) == ("succeeded", 0, 1)
    assert [heard.body["messages"][0]["content"] for heard in model.requests] == [
        NASTY,
        *['Tags: ["a", "b"]'] * 3,
    ]


async def test_a_repeat_ends_at_its_bound_its_test_or_the_budget(floor, model):
    def repeating(**more):
        return drawn(
            "start>again again.body>ask ask>again again.done>end",
            again={"kind": "repeat", "maxIterations": 3, **more},
            ask={"kind": "inference", "prompt": text("Pass {{again.iteration}}")},
            end=returning("again"),
        )

    model.script(*map(Step, "abcab"), Step("dear", tokens=(0, 200_000), repeat=True), role=None)
    assert (await floor.run(repeating()))["output"] == {"iteration": 3, "exhausted": True}
    until = {"left": ref("ask.text"), "right": fixed("b")}
    assert (await floor.run(repeating(until=until)))["output"] == {"iteration": 2, "exhausted": False}
    assert (await floor.run(repeating()))["outcome"] == "FailedBudget" and len(model.requests) == 7

    pages = [floor.do("history", run="T1", offset=offset, limit=5) for offset in (0, 5)]
    said = [step["output"]["text"] for page in pages for step in page["steps"] if step["node"] == "ask"]
    assert said == ["a", "b", "c"] and [page["nextOffset"] for page in pages] == [5, None]
    assert [each["run"] for each in floor.do("history")["runs"]] == ["T3", "T2", "T1"]
    assert floor.do("history", by="cat")["runs"] == []


async def test_only_a_person_who_may_approve_passes_a_review_and_only_once(floor):
    status = await floor.run(REVIEWED, "@all")
    assert status["waitingFor"]["details"] == {"message": "Send @all?"}
    for actor in (
        Actor(asker("ann"), False),
        Actor(asker("ann", "webhook"), True),
        Actor(asker("bob"), True),
    ):
        with floor.worker.db.write() as session, pytest.raises(Refusal, match="signed-in person"):
            execute(floor.worker, session, actor, "review", {"run": "T1", "decision": "approve"})
    assert "approver" in floor.say("approve T1") and "approver" in floor.say("approve T1", "ann", "webhook")
    assert floor.refused("review", by="ann", run="T1", decision="approve", step=1).code == "conflict"
    assert (await floor.settle("T1"))["state"] == "waiting"

    floor.do("review", by="ann", run="T1", decision="reject")
    assert floor.refused("review", by="ann", run="T1", decision="approve").code == "conflict"
    assert "Rejected" in (await floor.settle("T1"))["error"]
    floor.do("resume", run="T1")
    assert "Rejected" in (await floor.settle("T1"))["error"]
    assert not any("@all" in message.text for message in floor.rows(Outgoing))


async def test_a_person_answers_the_review_of_their_own_test_and_no_operator_is_asked(floor):
    floor.do("create", slug="ask", definition=REVIEWED)
    floor.do("test", slug="ask", inputs="x")
    await floor.settle("T1")
    assert {each.target for each in floor.rows(Outgoing)} <= {None, "dm:u_bob"}
    assert any("waits for your review" in each.text for each in floor.rows(Outgoing))
    assert floor.refused("review", by="cat", run="T1", decision="approve").code == "not_found"
    assert "approver" in floor.say("approve T1", via="webhook")
    assert "approved" in floor.say("approve T1")
    assert (await floor.settle("T1"))["output"] == "Sent x"


async def test_a_repos_reviewer_decides_only_for_loops_that_act_on_that_repo(floor):
    edges = "start>check check.approved>fix check.rejected>end fix>end"
    await floor.run(drawn(edges, check={"kind": "review", "message": fixed("Go?")}, fix=CHANGE))
    await floor.run(REVIEWED)
    assert floor.refused("review", by="dan", run="T2", decision="approve").code == "not_found"
    assert floor.do("review", by="dan", run="T1", decision="approve")["state"] == "queued"


async def test_a_wait_holds_no_slot_takes_no_approval_and_is_not_active_time(floor):
    pause = drawn("start>nap nap>end", nap={"kind": "wait", "seconds": 3600}) | {"timeoutSeconds": 600}
    assert (await floor.run(pause))["waitingFor"]["dueAt"] == pytest.approx(time.time() + 3600, abs=300)
    floor.say("approve T1", "ann")
    assert (await floor.settle("T1"))["state"] == "waiting"
    with floor.worker.db.write() as session:
        session.get_one(Stored, (1, 2)).due_at -= 3600
    assert (await floor.settle("T1"))["state"] == "succeeded"


async def test_the_timeout_cuts_a_call_short(floor, model):
    model.script(Hold().at(Step("late")), role=None)
    status = await floor.run(asking() | {"timeoutSeconds": 0.2})
    assert status["outcome"] == "FailedBudget" and "timeoutSeconds" in status["error"]


async def test_a_change_is_a_task_that_is_waited_for_cancelled_and_not_ignored_when_it_fails(floor):
    status = await floor.run(drawn("start>fix fix>end", fix=CHANGE), f"approve T1 {NASTY}")
    assert status["waitingFor"]["details"]["task"] == "T2"
    assert [each.request.text for each in floor.rows(Instruction)] == [f"approve T1 {NASTY}"]
    floor.end_last(Outcome.UNVERIFIABLE)
    assert "T2, which `fix` started" in (await floor.settle("T1"))["error"]

    floor.do("resume", by="ann", run="T1")
    assert (await floor.settle("T1"))["waitingFor"]["details"]["task"] == "T2"
    floor.do("cancel", run="T1")
    assert (await floor.settle("T1"))["state"] == "cancelled"
    child = floor.rows(Run)[-1]
    assert (child.task_id, child.requester, child.cancelled_by) == (2, "u_bob", "bob")

    name = floor.start(drawn("start>fix fix>end", fix=CHANGE, end=returning("fix.succeeded")))
    await floor.settle(name)
    floor.end_last(Outcome.UNVERIFIABLE)
    assert (await floor.settle(name))["output"] is False


@pytest.mark.parametrize(
    "node",
    [
        action("request_change", repo=fixed("vault"), text=fixed("Open it")),
        action("review_pr", repo=fixed("vault"), pull=fixed(1)),
        action("run_gates", repo=fixed("vault")),
        action("notify", text=fixed("Hi"), target=fixed("dm:u_stranger")),
    ],
    ids=lambda node: node["action"],
)
async def test_a_loop_has_its_starters_rights_whoever_made_or_resumes_it(floor, node):
    floor.do("create", by="ann", slug="hers", definition=drawn("start>act act>end", act=node))
    floor.do("run", slug="hers", inputs="x")
    error = (await floor.settle("T1"))["error"]
    floor.do("resume", by="ann", run="T1")
    assert " may " in error and (await floor.settle("T1"))["error"] == error
    assert len(floor.rows(Task)) == 1 and all(each.target != "dm:u_stranger" for each in floor.rows(Outgoing))


async def test_a_misspelt_field_is_a_loud_error(floor):
    definition = drawn("start>end", [{"name": "bug", "type": "object"}], end=returning("inputs.bug.titel"))
    assert "there is no 'titel'" in (await floor.run(definition, {"bug": {"title": "x"}}))["error"]


async def test_a_request_id_gives_one_run_and_large_values_go_in_and_out_whole(floor):
    floor.do("create", slug="echo", definition=ECHO)
    piece = "长" * 150_000
    assert floor.refused("run", slug="echo", inputs=piece * 2).code == "too_large"
    staged = floor.do("upload", text=piece)
    more = {"text": piece, "upload": staged["upload"], "offset": staged["bytes"]}
    floor.do("upload", **more)
    assert floor.refused("upload", **more).code == "conflict"
    asked = {"slug": "echo", "uploads": {"text": staged["upload"]}, "requestId": "r1"}
    assert floor.refused("run", by="cat", **asked).code == "not_found"
    assert [floor.do("run", **asked)["run"] for _ in range(2)] == ["T1", "T1"]
    assert floor.refused("run", slug="echo", inputs="other", requestId="r1").code == "conflict"

    shown = (await floor.settle("T1"))["output"]
    assert shown["truncated"] and shown["characters"] == 300_000
    first = floor.do("output", run="T1", limit=200_000)
    rest = floor.do("output", run="T1", offset=first["nextOffset"], limit=200_000)
    assert first["text"] + rest["text"] == piece * 2 and rest["nextOffset"] is None
    assert any("That is a preview" in message.text for message in floor.rows(Outgoing))


async def test_each_tick_starts_one_run_as_the_owner_whichever_worker_sees_it(floor):
    schedule = {"cron": "0 3 * * *", "timezone": "Asia/Shanghai", "inputs": {"text": "tick"}}
    floor.do("create", slug="nightly", definition=ECHO | {"schedule": schedule})
    tick, day = next_tick(Schedule(**schedule), time.time() + 120), 86_400
    assert time.gmtime(tick).tm_hour == 19

    def runs_after(*times):
        for now in times:
            for worker in (floor.worker, replace(floor.worker, name="serve-2")):
                with worker.db.write() as session:
                    start_scheduled(worker, session, now)
        return len(floor.rows(Run))

    assert runs_after(tick - 30) == 0 and runs_after(tick, tick + 1, tick + 61) == 1
    status = await floor.settle("T1")
    assert (status["output"], status["startedBy"]) == ("tick", "bob")
    assert runs_after(tick + 3 * day + 500) == 2
    await floor.settle("T2")
    floor.do("disable", slug="nightly", expectedRevision=1)
    assert runs_after(tick + 4 * day) == 2


@pytest.mark.parametrize(
    ("said", "kinds"),
    [
        ("@octo-code please create a loop which triages bugs", ["author"]),
        ("帮我创建一个 loop，每晚更新依赖", ["author"]),
        ("in shop, make a loop that sums the prices", []),  # for the dispatcher
        ("add a loop to retry failed payments in shop", ["change"]),
    ],
)
async def test_which_words_ask_for_a_loop(floor, said, kinds):
    floor.say(said)
    assert [task.kind for task in floor.rows(Task)] == kinds


async def test_a_run_that_touched_a_private_repo_is_not_told_of_in_a_group(floor):
    fix = action("request_change", repo=fixed("vault"), text=fixed("Open it"))
    await floor.run(drawn("start>fix fix>end", fix=fix, end=returning("fix.text")), by="cat")
    floor.do("cancel", by="cat", run="T1")
    in_group = asker("cat").model_copy(update={"place": "thread:everyone"})
    for words in ("retry T1", "/loops status T1", "/loops history T1"):
        with floor.worker.db.write() as session:
            respond(Turn(floor.worker, session, words, Request(asker=in_group, text=words)))
    floor.end_last(Outcome.SUCCEEDED)
    assert (await floor.settle("T1"))["output"] == "So."
    assert {message.target for message in floor.rows(Outgoing)} == {"dm:u_cat"}


async def test_a_webhook_writes_no_loop_an_agent_only_its_own_and_creating_takes_a_repo(floor):
    person, agent = Actor(terminal_asker("loops"), True), Actor(terminal_asker("mcp"), False)
    floor.act(person, "create", slug="hers", definition=REVIEWED)
    floor.act(agent, "create", slug="its", definition=REVIEWED)
    edit = {"expectedRevision": 1, "definition": ECHO, "publish": True}
    for actor in (agent, Actor(asker("ann", "webhook"), False)):
        assert not floor.act(actor, "read", slug="hers")["mayWrite"]
        with pytest.raises(Refusal, match="can"):
            floor.act(actor, "edit", slug="hers", **edit)
    assert floor.act(agent, "edit", slug="its", **edit)["publishedVersion"] == 2
    for words in ("/loops create x bug-triage", "make a loop that greets"):
        assert "webhook" in floor.say(words, "ann", "webhook")
        floor.configure(repos={})
        assert "takes a repo" in floor.say(words)
    assert not floor.rows(Task)


async def test_a_late_review_command_does_not_decide_a_later_review(floor):
    check = {"kind": "review", "message": fixed("Go?")}
    edges = "start>a a.approved>b a.rejected>end b.approved>end b.rejected>end"
    await floor.run(drawn(edges, a=check, b=check))
    with floor.worker.db.write() as session:
        session.scalars(select(Outgoing).where(Outgoing.wait_id == 1)).first().message_id = "first"
    assert "review T1 approve --step 2`" in floor.say("/loops status T1")
    assert "recorded" in floor.say("/loops review T1 approve --step 2", "ann")
    await floor.settle("T1")
    assert "step 3 now" in floor.say("/loops review T1 approve --step 2", "ann")
    for late in ({"ago": 3600}, {"quoting": "first"}):
        assert "earlier review" in floor.say("/loops review T1 approve", "ann", **late)
    assert (await floor.settle("T1"))["state"] == "waiting"


async def test_a_reviewer_sees_a_loops_run_but_cannot_retry_it(floor):
    floor.do("cancel", run=floor.start(drawn("start>fix fix>end", fix=CHANGE)))
    assert floor.do("status", by="dan", run="T1")["state"] == "cancelled"
    assert "Only the person who started T1" in floor.say("retry T1", "dan") and len(floor.rows(Run)) == 1


@pytest.mark.parametrize("ended", [True, False])
async def test_a_resume_takes_up_a_child_that_was_retried_by_hand_and_keeps_its_cost(floor, ended):
    await floor.run(drawn("start>fix fix>end", fix=CHANGE))
    floor.end_last(Outcome.UNVERIFIABLE)
    await floor.settle("T1")
    floor.say("retry T2")
    with floor.worker.db.write() as session:
        session.add_all(
            CallRecord(run_id=run, name="code", role="coder", requester="u_bob", day="then", usd=3)
            for run in (2, 3)
        )
    if ended:
        floor.end_last(Outcome.SUCCEEDED)
    floor.do("resume", run="T1")
    await floor.settle("T1")
    floor.end_last(Outcome.SUCCEEDED)
    status = await floor.settle("T1")
    assert (status["state"], status["costUsd"]) == ("succeeded", 6)
    assert [run.task_id for run in floor.rows(Run)] == [1, 2, 2, 1]


async def test_no_receipt_preview_or_page_holds_part_of_a_token(floor):
    token = "ghp_" + "Z" * 36
    status = await floor.run(ECHO, f"{'.' * 1488}\n{token}{'.' * 460}\n{token} {'.' * 9000}")
    pages = [floor.do("output", run="T1", node="start", offset=at, limit=500) for at in range(0, 3000, 500)]
    made = floor.do("create", slug="leaky", definition=ECHO | {"about": token})
    assert made["about"] == "[secret]" and "[secret]" in "".join(page["text"] for page in pages)
    assert "ZZ" not in str([status, pages, [each.text for each in floor.rows(Outgoing)]])


async def test_a_schedule_waits_for_its_open_run_and_ends_with_its_owners_access(floor):
    schedule = {"cron": "0 * * * *", "inputs": {"text": "tick"}}
    floor.do("create", slug="hourly", definition=REVIEWED | {"schedule": schedule})
    assert [floor.tick(0), floor.tick(2)] == [0, 1]
    assert (await floor.settle("T1"))["state"] == "waiting" and floor.tick(4) == 1
    floor.do("cancel", run="T1")
    floor.configure(access={"operators": ["u_ann"]})
    assert floor.tick(6) == 1 and floor.do("read", by="ann", slug="hourly")["state"] == "disabled"
    assert any("I disabled" in each.text and each.target == "dm:u_ann" for each in floor.rows(Outgoing))


async def test_a_terminals_scheduled_run_reports_to_the_operators(floor):
    definition = drawn("start>tell tell>end", tell=action("notify", text=fixed("Red gates")))
    definition |= {"schedule": {"cron": "0 * * * *", "inputs": {"text": "tick"}}}
    floor.act(Actor(terminal_asker("loops"), True), "create", slug="hourly", definition=definition)
    assert [floor.tick(0), floor.tick(2)] == [0, 1]
    await floor.settle("T1")
    notice, result = (each.text for each in floor.rows(Outgoing) if each.target == "dm:u_ann")
    assert "Red gates" in notice and "is done" in result


async def test_resume_adopts_a_waiting_run_only_once_its_terminal_has_gone(floor):
    await floor.run(drawn("start>nap nap>end", nap={"kind": "wait", "seconds": 3600}))
    with floor.worker.db.write() as session:
        session.get_one(Run, 1).worker = "terminal-old"
    with floor.worker.presence.hold("terminal-old"):
        assert floor.refused("resume", run="T1").code == "conflict"
    receipt = floor.do("resume", run="T1")
    with floor.worker.db.read() as session:
        assert run_queued_here(floor.worker, session, receipt).id == 1
    assert (await floor.settle("T1"))["state"] == "waiting"


async def test_a_task_sends_fifty_notifications_however_often_it_is_resumed(floor):
    definition = drawn(
        "start>again again.body>tell tell>again again.done>end",
        again={"kind": "repeat", "maxIterations": 51},
        tell=action("notify", text=fixed("Ping")),
    )
    await floor.run(definition)
    floor.do("resume", run="T1")
    assert "over 50 notifications" in (await floor.settle("T1"))["error"]
    assert sum("Ping" in each.text for each in floor.rows(Outgoing)) == 50


async def test_runs_past_the_minutes_limit_are_refused_and_leave_nothing(floor):
    floor.configure(limits={"requests_per_minute": 1})
    floor.do("create", slug="echo", definition=ECHO)
    asked = {"slug": "echo", "inputs": "x"}
    assert [floor.do("run", requestId="a", **asked)["run"] for _ in range(2)] == ["T1", "T1"]
    floor.do("cancel", run="T1")
    change = {"repo": "shop", "text": "Fix it"}
    for name, payload in {
        "run": asked,
        "test": asked,
        "resume": {"run": "T1"},
        "request_change": change,
    }.items():
        assert "runs a minute" in floor.say(f"/loops {name} {json.dumps(payload)}")
    assert floor.do("run", by="cat", **asked)["run"] and len(floor.rows(Run)) == 2


async def test_a_stream_that_breaks_is_asked_for_again_and_an_unknown_price_is_no_cost_of_zero(floor, model):
    model.script(Step("Busy", status=529), Step(breaks="overload"), Step("Hello", model="our-own"), role=None)
    status = await floor.run(asking())
    assert (status["state"], status["costUsd"], len(model.requests)) == ("succeeded", None, 3)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("bot.store.database.SERVER_PATIENCE_SECONDS", 0)


@pytest.mark.usefixtures("impatient")
async def test_an_inference_that_ends_while_the_database_is_away_is_paid_for_once(floor, model):
    hold, db = Hold(), floor.worker.db
    model.script(hold.at(Step("Hello")), role=None)
    running = asyncio.create_task(floor.run(asking()))
    await hold.wait()
    with contextlib.closing(sqlite3.connect(db.path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        hold.release()
        await until(lambda: db._stall)
    status = await running
    assert (status["state"], len(model.requests)) == ("succeeded", 1)
    assert [call.usd for call in floor.rows(CallRecord)] == [pytest.approx(0.009)]
