"""The bot is killed or stopped in the middle of a run."""

import asyncio
import uuid

import pytest

from handlers.demo.model import bash
from handlers.demo.sample import GATE
from tests.repos import branches, changed
from tests.scripts import DONE, FIX, HONEST, REQUEST, TEST, Hold, costing
from tests.team import gone, processes_with, until


async def assert_one_of_everything(team, repo):
    result = await team.result()
    await team.hear("🏁 T1")
    await team.settle()
    [pull] = repo.pulls
    assert team.results == [result] and pull.url in result.text and result.text.startswith("✅")
    assert len(team.octo.threads) == 1 and branches(repo.path) == [pull.head, "main"]
    assert changed(repo.path, pull.head) == ["shop/cart.py", "tests/test_cart.py"]
    assert not list((team.data / "runs").iterdir())


async def test_killed_mid_engine_it_resumes_the_conversation_and_counts_all_spend(team):
    repo, marker = team.add_repo(), f"marker-{uuid.uuid4()}"
    team.model.script(costing(0.3, FIX), costing(0.2, bash(f"sh -c 'sleep 600; : {marker}'")))
    await team.start()
    team.say(REQUEST)
    await until(lambda: processes_with(marker))
    # Claude Code writes its transcript in the background.
    transcripts = "runs/*/coder/home/.claude/projects/*/*.jsonl"
    await until(lambda: any(b"min(percent" in path.read_bytes() for path in team.data.glob(transcripts)))
    await team.crash()
    await gone(marker)

    team.model.script(costing(0.1, TEST), costing(0.1, DONE))
    await team.start()
    await assert_one_of_everything(team, repo)
    assert "You were interrupted" in team.prompts()[-1]
    assert (await team.task())["cost_usd"] == pytest.approx(0.7, abs=0.001)


async def test_killed_with_the_transcript_lost_it_goes_on_from_a_summary(team):
    repo, hold = team.add_repo(), Hold()
    team.model.script(FIX, hold.at(DONE))
    await team.start()
    team.say(REQUEST)
    await hold.wait()
    await team.crash()
    await team.wipe(*team.data.glob("runs/*/coder/home/.claude"))

    team.model.script(TEST, DONE)
    await team.start()
    await assert_one_of_everything(team, repo)
    assert (
        "Your earlier conversation is gone" in team.prompts()[-1] and "shop/cart.py |" in team.prompts()[-1]
    )


async def test_killed_during_the_gates_with_the_disk_wiped_it_pays_for_no_call_twice(team):
    marker = f"marker-{uuid.uuid4()}"
    repo = team.add_repo(gates=[f"{GATE} && if grep -q min shop/cart.py; then sleep $PAUSE; fi; : {marker}"])
    team.config["repos"]["shop"]["env"] = {"PAUSE": "600"}
    team.model.script(*HONEST)
    await team.start()
    team.say(REQUEST)
    await until(lambda: team.logged("verifying") and processes_with(marker))
    await team.crash()
    await team.wipe(team.data / "runs", team.data / "mirrors")

    team.config["repos"]["shop"]["env"] = {"PAUSE": "0"}
    await team.start()
    await assert_one_of_everything(team, repo)
    assert len(team.prompts()) == len(HONEST)


async def test_killed_just_after_opening_the_pull_request_it_opens_no_second(team):
    repo = team.add_repo()
    team.model.script(*HONEST)
    team.github.fail("create_pull", "lost")
    await team.start()
    team.say(REQUEST)
    await until(lambda: repo.pulls)
    await team.crash()

    await team.start()
    await assert_one_of_everything(team, repo)


async def test_sigterm_keeps_the_work_and_the_next_start_finishes_it(team):
    repo, hold = team.add_repo(), Hold()
    team.model.script(FIX, hold.at(DONE))
    await team.start()
    team.say(REQUEST)
    await hold.wait()
    assert await team.stop() == 0
    assert not team.results and "Traceback" not in team.log.read_text()
    await team.wipe(team.data / "runs")

    team.model.script(TEST, DONE)
    await team.start()
    await assert_one_of_everything(team, repo)


async def test_a_second_bot_on_the_same_data_refuses_to_start(team):
    await team.start()
    second = await asyncio.wait_for(team.cli("serve"), 60)
    assert second.status == 1 and "Another `octo-code serve`" in second.err
