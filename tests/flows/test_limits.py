"""Budgets, caps, the queue and cancelling."""

import uuid
from dataclasses import replace

import pytest

from handlers.demo.model import Step, answer, bash
from tests.repos import branches
from tests.scripts import DONE, FIX, REQUEST, TEST, Hold, costing
from tests.team import gone, processes_with, until


@pytest.mark.usefixtures("one_day")
async def test_at_the_budget_work_is_kept_and_retry_with_more_finishes_it(team):
    repo = team.add_repo()
    team.config["budget"] = {"per_request": 0.5, "per_user_daily": 3}
    team.model.script(costing(0.3, FIX), costing(0.3, bash("true")))
    await team.start()
    team.say(REQUEST)

    result = await team.result()
    assert "spending limit" in result.text and "retry T1 $1" in result.text and "$0.60" in result.text
    assert (await team.task())["outcome"] == "FailedBudget" and not repo.pulls

    team.say("retry $10", channel=result.channel_id)
    await team.hear("$2.40, which is left for you today")
    team.model.script(costing(0.4, TEST), costing(0.4, DONE))
    team.say("retry $2", channel=result.channel_id)
    assert "$0.80" in (await team.result(2)).text and len(repo.pulls) == 1
    team.say("cost", channel=result.channel_id)
    assert "T1 has cost $1.40" in (await team.hear("you $1.40 of $3")).text


@pytest.mark.usefixtures("one_day")
async def test_parallel_runs_wait_for_a_reservation_and_never_share_the_same_dollars(team):
    team.add_repo()
    team.config["budget"] = {"per_request": 1, "daily": 1.5}
    hold = Hold()
    team.model.script(hold.at(costing(0.9, answer("Nothing."))), when="first")
    team.model.script(costing(0.7, bash("true")), when="second")
    await team.start()
    team.say("fix the first thing in shop")
    await hold.wait()
    team.say("fix the second thing in shop", uid="u_bob")
    await team.hear("other runs hold the rest of today's budget")
    hold.release()

    assert "spending limit" in (await team.result(2)).text
    team.say("fix the third thing in shop")
    assert "budget for today ($1.50) is used up" in (await team.result(3)).text
    assert not [prompt for prompt in team.prompts() if "third thing" in prompt]


async def test_forty_requests_run_three_at_a_time_and_the_rest_hear_their_place(team):
    team.add_repo()
    team.config["limits"] |= {"runs": 3, "runs_per_repo": 8}
    hold = Hold()
    team.model.script(replace(hold.at(answer("Nothing.")), repeat=True))
    await team.start()
    for number in range(40):
        team.dm(f"fix bug number {number} in shop")

    await team.hear("Number 37 in the queue")
    await until(lambda: len(team.prompts()) >= 3)
    assert len(team.logged("started")) == 3
    team.dm("cancel T1")
    await team.hear("Ann cancelled it")
    await until(lambda: len(team.prompts()) >= 4)
    assert [entry["task"] for entry in team.logged("started")] == ["T1", "T2", "T3", "T4"]


async def test_eight_requests_for_one_repo_at_once_each_get_a_branch_of_their_own(team):
    repo = team.add_repo()
    team.config["limits"] |= {"runs": 8, "runs_per_repo": 8}
    team.config["budget"] = {"per_request": 1}
    for number in range(8):
        team.model.script(
            bash(f"echo {number} >> README.md"), answer("Fixed.", type="docs"), when=f"ticket{number}"
        )
    await team.start()
    for number in range(8):
        team.say(
            f"fix the typo in the README of shop\nticket{number}",
            channel=team.octo.add_thread(f"topic {number}"),
        )

    await team.result(8)
    assert all(result.text.startswith("✅") for result in team.results)
    assert sorted(branches(repo.path)) == sorted({"main", *(pull.head for pull in repo.pulls)})
    assert len(repo.pulls) == 8


async def test_cancel_ends_every_process_of_the_engine_and_keeps_the_work(team):
    repo, marker = team.add_repo(), f"marker-{uuid.uuid4()}"
    lurking = f"sh -c 'sleep 600; : {marker}'"
    team.model.script(costing(0.2, FIX), costing(0.2, bash(f"setsid nohup {lurking} & {lurking}")))
    await team.start()
    team.say(REQUEST, uid="u_bob")
    await until(lambda: len(processes_with(marker)) >= 2)
    thread = team.octo.threads[0].channel_id
    team.say("cancel", uid="u_eve", channel=thread)
    await team.hear("Only the person who asked")
    team.say("cancel", uid="u_bob", channel=thread)

    result = await team.result()
    assert "Bob cancelled it" in result.text and "$0.40" in result.text
    await gone(marker)
    assert branches(repo.path) == ["main"]
    assert not list((team.data / "runs").iterdir())
    assert "min(percent, 50)" in (await team.cli("show", "T1", "--diff")).out


async def test_cancel_from_a_terminal_stops_a_long_gate_and_nothing_is_pushed(team):
    marker = f"marker-{uuid.uuid4()}"
    repo = team.add_repo(gates=[f"if grep -q min shop/cart.py; then sleep 600; fi; : {marker}"])
    team.model.script(FIX, TEST, DONE)
    await team.start()
    team.say(REQUEST)
    await until(lambda: team.logged("verifying") and processes_with(marker))

    assert (await team.cli("cancel", "T1")).status == 0
    assert (await team.result()).text.startswith("🛑")
    await gone(marker)
    assert branches(repo.path) == ["main"]
    assert (await team.task())["outcome"] == "AbortedByHuman"


@pytest.mark.parametrize(
    ("limits", "step", "outcome", "words"),
    [
        ({"turns": 2}, replace(bash("true"), repeat=True), "FailedBudget", "all 2 of its turns"),
        # A suite that was slow on a busy machine adds whole minutes.
        ({"minutes": 0.05}, replace(bash("sleep 100"), repeat=True), "FailedBudget", ".05 min"),
        ({"silence_seconds": 2}, bash("sleep 100"), "FailedBlocked", "was silent"),
        ({}, Step("the moon is wrong", status=422, repeat=True), "FailedBlocked", "the moon is wrong"),
        ({}, Step("limit", status=429, headers={"retry-after": "3600"}), "FailedBlocked", "Wait 60 min"),
        ({}, Step("expired", status=401, repeat=True), "FailedBlocked", "renew ANTHROPIC_API_KEY"),
    ],
)
async def test_an_engine_that_is_stopped_says_why_and_spends_no_repair(team, limits, step, outcome, words):
    team.add_repo()
    team.config["limits"] |= limits
    team.model.script(step)
    await team.start()
    team.say(REQUEST)

    assert words in (await team.result()).text
    assert (await team.task())["outcome"] == outcome and not team.logged("repairing")


async def test_an_overload_is_waited_out_and_an_unknown_price_is_shown_as_unknown(team):
    team.add_repo()
    busy = [Step("Overloaded", status=status) for status in (529, 529, 529, 502)]
    typo = replace(bash("sed -i s/Prices/Amounts/ README.md"), model="our-own")
    team.model.script(*busy, Step(breaks="overload"), typo, answer("Fixed.", type="docs"))
    await team.start()
    team.say("fix the typo in the README of shop")

    result = await team.result()
    assert result.text.startswith("✅") and "cost unknown" in result.text and team.logged("model.waiting")
