"""Loops in the real bot."""

import json

import pytest

from handlers.demo.model import Step, answer, bash
from handlers.demo.sample import SAMPLE
from tests.loops.shapes import ECHO, drawn, fixed, ref, text
from tests.repos import branches
from tests.scripts import HONEST, REQUEST, Hold
from tests.team import gone, processes_with, until


def action(name, **arguments):
    return {"kind": "action", "action": name, "arguments": arguments}


def create(team, slug, definition):
    team.dm(f"/loops create {json.dumps({'slug': slug, 'definition': definition})}")


async def test_a_loop_that_the_engine_made_survives_two_crashes_and_two_approvals(team):
    team.add_repo()
    definition = drawn(
        "start>one one>two two>check check.approved>three check.rejected>end three>end",
        **{name: {"kind": "inference", "prompt": fixed(name)} for name in ("one", "two", "three")},
        check={"kind": "review", "message": text("Publish {{one.text}} and {{two.text}}?")},
        end={"kind": "return", "value": ref("three.text", fallback="nothing")},
    )
    drafts = (ECHO | {"edges": []}, definition)
    team.model.script(*(answer("It asks.", slug="asker", definition=each) for each in drafts), role="author")
    team.config["engine"], hold = {"model": "claude-sonnet-4-5"}, Hold()
    team.model.script(
        Step("busy", status=529),
        Step("first"),
        hold.at(Step("lost")),
        Step("second"),
        Step("third"),
        role=None,
    )
    await team.start()
    team.say("@octo-code make a loop that asks three times", uid="u_bob")
    assert "made the loop `asker`, which is enabled" in (await team.result()).text
    assert "leads nowhere" in team.prompts("author")[1]

    team.say("/loops run asker go", uid="u_bob")
    await hold.wait()
    await team.crash()
    await team.start()
    thread = (await team.hear("Publish first and second?")).channel_id
    await team.crash()
    await team.start()
    team.say("approve T2", channel=thread)
    team.say("approve T2", channel=thread)

    assert "is done\nthird" in (await team.result(2)).text
    await team.settle()
    asked = [heard.body["messages"][0]["content"] for heard in team.model.requests if heard.role is None]
    assert asked == ["one", "one", "two", "two", "three"] and len(team.results) == 2
    assert (await team.task("T2"))["cost_usd"] == pytest.approx(3 * 0.009)


async def test_every_action_and_a_cancel_during_a_gate(team):
    repo = team.add_repo()
    team.add_repo("slow", gates=["sleep 300.0625"])
    team.model.script(*HONEST)
    team.model.script(answer("Nothing to add."), role="reviewer", when="Verdict:")
    said = "{{fix.prUrl}} / {{look.succeeded}} / {{gates.passed}} / {{info.model}} @all"
    definition = drawn(
        "start>fix fix>look look>gates gates>info info>tell tell>end",
        fix=action("request_change", repo=fixed("shop"), text=ref("inputs.text")),
        look=action("review_pr", repo=fixed("shop"), pull=fixed(1)),
        gates=action("run_gates", repo=fixed("shop")),
        info=action("model_details"),
        tell=action("notify", text=text(said), target=fixed(f"thread:{team.octo.group}")),
    )
    await team.start()
    create(team, "all", definition)
    create(team, "slow", drawn("start>gates gates>end", gates=action("run_gates", repo=ref("inputs.text"))))
    team.dm(f"/loops run all {REQUEST}")
    told = await team.hear("📣 T1")
    assert " / true / true / claude-" in told.text and "@all" not in told.text
    assert repo.pulls[0].url in told.text.replace("\u200b", "") and len(branches(repo.path)) == 2
    await team.hear("T1 · all v1 is done")

    team.dm("/loops run slow slow")
    await until(lambda: processes_with("300.0625"))
    team.dm("cancel T4")
    await team.hear("T4 stopped")
    await gone("300.0625")


async def test_the_dependency_update_example_ends_in_a_pull_request(team):
    repo = team.add_repo(files=SAMPLE | {"requirements.txt": "rich==13.0.0\n"}, setup=[])
    team.model.script(bash("echo rich==13.9.4 > requirements.txt"), answer("Updated rich.", type="chore"))
    await team.start()
    team.dm("/loops create deps dependency-update")
    team.dm("/loops run deps shop")

    await team.hear("T1 · deps v1 is done")
    assert "trivial change" in repo.pulls[0].body
