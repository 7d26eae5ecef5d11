"""The whole loop, with the real engine."""

import json

import pytest

from handlers.demo.model import answer, bash
from handlers.demo.sample import ONBOARDED
from tests.repos import branches, changed, git, make_remote
from tests.scripts import Hold, costing

FILES = {
    **ONBOARDED,
    "bench.sh": "cat prompts/*.txt | wc -c | tee last-score\n",
    "prompts/a.txt": "a" * 100,
    "prompts/b.txt": "b" * 100,
}
SIZE = {"score": "sh bench.sh", "lower_is_better": True, "paths": ["prompts/**"]}
FRICTION = [{"id": "hidden-bench", "what": "The eval is bench.sh."}]


def script(team, candidate, *steps):
    team.model.script(*steps, when=f"You are candidate {candidate}.")


def shorten(name, length):
    return costing(0, bash(f"printf %0{length}d 0 > prompts/{name}.txt; sh bench.sh"))


async def events(team, task):
    return [json.loads(line) for line in (await team.cli("improve", "--events", task)).out.splitlines()]


async def test_the_demo_keeps_a_real_gain_and_discards_a_regression_and_an_edited_eval(team):
    ran = await team.cli("demo", "--story", "improve", "--json", "--keep", team.folder / "demo")
    assert (ran.status, ran.json["outcome"]) == (0, "Succeeded"), ran.err
    assert (ran.json["improve"]["before"], ran.json["improve"]["after"]) == (39850, 100)
    assert changed(team.folder / "demo/shop.git", ran.json["branch"]) == ["shop/orders.py"]

    team.env["OCTO_CODE_DATA_DIR"] = str(team.folder / "demo/data")
    log = await events(team, "T1")
    verdicts = [each["codes"] for each in log if each["event"] == "verdict"]
    assert verdicts == [["regression"], ["eval_edited"], [], ["no_change"]]
    frictions = [(each["event"], each["id"]) for each in log if each["event"].startswith("friction")]
    assert frictions == [("friction", "eval-edited"), ("friction.resolved", "eval-edited")]


async def test_a_cancel_closes_the_loop_and_the_retry_survives_a_kill_and_stages_a_rule(team):
    repo = team.add_repo(files=FILES, octospec=True, evals={"prompt-size": SIZE | {"cycles": 2}})
    lesson = answer("Trim a.", lesson="Examples are the bulk.", assessment="Rough.", friction=FRICTION)
    script(team, "1.1", shorten("a", 40), costing(0.1, lesson))
    script(team, "1.2", shorten("b", 70), costing(0.1, answer("Trim b.")))
    waiting = Hold()
    script(team, "2.1", waiting.at(answer("Never said.")))
    await team.start()
    team.say("reduce the prompt size in shop")
    await waiting.wait()
    team.say("cancel T1")
    assert (await team.result()).text.startswith("🛑") and branches(repo.path) == ["main"]
    log = await events(team, "T1")
    assert "Rough." in [each["text"] for each in log if each["event"] == "assessment"]
    [close] = [each for each in log if each["event"] == "close"]
    assert (close["metrics"]["after"], close["metrics"]["evaluations"]) == (110, 3)

    held = Hold()
    script(team, "3.1", shorten("a", 10), costing(0.3, answer("Trim a again.", friction=FRICTION)))
    script(team, "3.2", costing(0, answer("No idea.")))
    script(team, "4.1", held.at(answer("Never said.")))
    team.say("retry T1")
    await held.wait()
    await team.crash()
    await team.start()
    assert (await team.result(2)).text.startswith("✅")
    [pull] = repo.pulls
    assert git(repo.path, "rev-list", "--count", f"main..{pull.head}") == "4"
    rule = ".octospec/learnings/pending/hidden-bench.md"
    assert changed(repo.path, pull.head) == [rule, "prompts/a.txt", "prompts/b.txt"]
    assert pull.body.count("HANDOFF_BLOCK") == 4 and "110 -> 80" in pull.body and "█" in pull.body
    assert (await team.task())["cost_usd"] == pytest.approx(0.3, abs=0.001)
    third = [text for text in team.prompts() if "You are candidate 3.1." in text]
    assert len(third) == 2 and "Examples are the bulk. (eval prompt-size; that work was kept)" in third[0]


async def test_candidates_split_the_budget_and_a_gain_in_hand_is_pushed_when_it_runs_out(team):
    remote = make_remote(team.folder / "shop.git", FILES)
    team.config = {"budget": {"per_request": 1}}
    team.write_config()
    script(team, "1.1", shorten("a", 40), costing(0, answer("Trim a.")))
    for name in ("1.2", "2.1", "2.2"):
        script(team, name, *[costing(0.25, bash("true"))] * 9)
    options = ("--score", "sh bench.sh", "--path", "prompts/**", "--lower-is-better", "--json")
    ran = await team.cli("improve", "size", "--repo", remote, "--config", "config.yaml", *options)
    assert (ran.status, ran.json["cost_usd"]) == (0, pytest.approx(1, abs=0.001)), ran.err
    assert "spending limit" in ran.json["message"] and "200 -> 140" in ran.json["message"]
    assert ran.json["improve"]["cycles"] == 2 and changed(remote, ran.json["branch"]) == ["prompts/a.txt"]
