"""Several workers on one PostgreSQL, each with a data folder of its own."""

import signal

import pytest

from tests.launcher import launch
from tests.repos import branches, changed
from tests.scripts import DONE, FIX, HONEST, REQUEST, TEST, Hold, costing, feature
from tests.servers.postgres import postgres
from tests.team import until


@pytest.fixture
async def machine(team):
    """Starts one more worker."""
    started = []

    async def start():
        before = len(team.logged("working"))
        env = team.env | {"OCTO_CODE_DATA_DIR": str(team.folder / f"machine-{before}")}
        started.append(await launch(["worker"], team.home, env, out=team.log, err=team.log))
        await until(lambda: len(team.logged("working")) > before)
        return started[-1]

    with postgres() as url:
        team.config["database_url"] = url
        team.config["limits"] |= {"takeover_seconds": 6, "runs_per_worker": 1}
        yield start
        for process in started:
            process.send_signal(signal.SIGKILL)
            await process.wait()
        await team.crash()


async def test_workers_share_the_queue_and_one_takes_over_from_a_leader_that_dies_with_its_disk(
    team, machine
):
    repo, first, second = team.add_repo(), Hold(), Hold()
    team.model.script(second.at(feature("other")), DONE, when="other module")
    team.model.script(costing(0.5, FIX), first.at(DONE), *HONEST, when=REQUEST)
    await team.start()
    team.say(REQUEST)
    await first.wait()
    await machine()
    team.say("add the other module to shop")
    await second.wait()
    team.say("add a third module to shop")
    await team.hear("Number 1 in the queue")
    team.say("cancel T3")
    await team.result()
    assert len(team.logged("signed in")) == 1 and len(list(team.folder.glob("*/runs/*"))) == 2

    await team.crash()
    await team.wipe(team.data)
    second.release()
    await team.result(3)
    await team.settle()

    assert len(team.logged("signed in")) == 2 and len(team.results) == 3 and len(team.prompts("planner")) == 2
    assert (
        sorted(branches(repo.path)) == sorted(["main", *(pull.head for pull in repo.pulls)])
        and len(repo.pulls) == 2
    )
    # DBOS recovered T1. A run that is queued again would have started twice.
    assert team.logged("recovered") and [each["task"] for each in team.logged("started")] == ["T1", "T2"]
    task = await team.task()
    assert task["outcome"] == "Succeeded" and task["cost_usd"] > 0.5


async def test_a_frozen_worker_that_wakes_after_a_takeover_lands_nothing(team, machine):
    repo, hold = team.add_repo(), Hold()
    team.model.script(feature("stale"), hold.at(DONE), FIX, TEST, DONE)
    await team.start()
    team.say(REQUEST)
    await hold.wait()
    await machine()
    team.process.send_signal(signal.SIGSTOP)
    await team.result()

    hold.release()
    team.process.send_signal(signal.SIGCONT)
    await until(lambda: not list(team.data.glob("runs/*")))
    await team.settle()
    [pull] = repo.pulls
    assert changed(repo.path, pull.head) == ["shop/cart.py", "tests/test_cart.py"] and len(team.results) == 1
    assert "shop/stale.py" not in (await team.cli("show", "T1", "--diff")).out
