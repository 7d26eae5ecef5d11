"""What lets an operator forget about the bot."""

import signal

import httpx
import pytest

from handlers.demo.model import answer, bash
from tests.scripts import DONE, FIX, HONEST, PLAIN_REQUEST, REQUEST, TEST, Hold, costing
from tests.team import until


async def test_sigterm_lets_a_run_finish_and_starts_no_other(team):
    team.add_repo()
    team.config["limits"] |= {"drain_seconds": 600, "runs": 1}
    hold = Hold()
    team.model.script(FIX, TEST, hold.at(DONE))
    await team.start()
    team.say(REQUEST)
    team.say("fix the second thing in shop")
    await hold.wait()
    team.process.send_signal(signal.SIGTERM)
    await until(lambda: team.logged("draining"))
    hold.release()

    assert await team.process.wait() == 0
    assert [result.text[0] for result in team.results] == ["✅"] and len(team.logged("started")) == 1


async def test_pause_metrics_and_the_cost_report(team):
    repo = team.add_repo()
    team.model.script(costing(0.5, FIX), costing(0.5, TEST), costing(0.25, DONE))
    await team.start()
    team.say("pause", uid="u_bob")
    await team.hear("Only an operator can pause")
    team.say("/pause")
    team.say(REQUEST, uid="u_bob")
    await team.hear("an operator has paused the bot")
    async with httpx.AsyncClient(trust_env=False) as http:
        paused = (await http.get(f"{team.url}/metrics")).text
        team.say("resume")
        await team.result()
        repo.merge(1)
        await team.result(2)
        after = (await http.get(f"{team.url}/metrics")).text

    assert 'octo_code_runs{state="queued"} 1.0' in paused and "octo_code_paused 1.0" in paused
    for line in (
        'outcomes_total{outcome="Succeeded"} 2.0',
        'spend_dollars_total{role="coder"} 1.25',
        "run_seconds{",
    ):
        assert f"octo_code_{line}" in after
    team.dm("cost")
    assert "- u_bob: $1.25, 1 of 1 PR merged (100%)" in (await team.hear("By person")).text
    assert (await team.cli("cost", "--json")).json["by_repo"]["shop"]["merged"] == 1


@pytest.mark.usefixtures("one_day")
async def test_the_operator_hears_once_of_an_expired_key_and_a_flood_is_refused(team):
    team.add_repo()
    team.config["limits"] |= {"requests_per_minute": 2}
    team.env["ANTHROPIC_API_KEY"] = "expired-key"
    await team.start()
    events = [team.say(PLAIN_REQUEST, uid="u_bob", queue=False) for _ in range(4)]
    for event in events:
        event["message"]["timestamp"] = events[0]["message"]["timestamp"]
        team.octo.redeliver(event)

    await team.result(2)
    await team.settle()
    assert [each.channel_id for each in team.octo.sent if each.text.startswith("🔔")] == ["u_ann"]
    assert sum("2 messages a minute" in each.text for each in team.octo.sent) == 1 and len(team.results) == 2


async def test_a_backup_made_mid_run_is_restored_and_the_run_finishes(team):
    repo, hold, copy = team.add_repo(), Hold(), team.folder / "copy.db"
    team.model.script(hold.at(DONE), *HONEST)
    await team.start()
    team.say(REQUEST)
    await hold.wait()
    assert (await team.cli("backup", copy)).status == 0
    assert "overwrite nothing" in (await team.cli("restore", copy)).err
    await team.crash()
    await team.wipe(team.data)

    damaged = team.folder / "damaged.db"
    damaged.write_bytes(copy.read_bytes()[:20_000])
    assert (await team.cli("backup", "--check", damaged)).status == 1
    assert (await team.cli("restore", copy)).status == 0
    await team.start()
    assert (await team.result()).text.startswith("✅") and len(repo.pulls) == len(
        team.prompts("planner")
    ) == 1


async def test_a_change_over_the_size_limits_is_refused(team):
    repo = team.add_repo()
    team.config["limits"] |= {"diff_lines": 100}
    team.model.script(bash("truncate -s 51M blob"), answer("Done."), bash("rm blob; seq 101 > a.txt"), DONE)
    await team.start()
    team.say(REQUEST)

    assert "101 changed lines, and the limit is 100" in (await team.result()).text and not repo.pulls
    assert "`blob`: over 50 MB" in team.prompts()[-1]
