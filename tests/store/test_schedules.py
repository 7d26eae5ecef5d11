"""Jobs on DBOS's schedules, and why a loop's own times are not among them."""

import asyncio
from datetime import UTC, datetime

import pytest
from dbos import DBOS

from bot.config import Config, Secrets
from bot.runtime import workflows
from bot.runtime.presence import SERVER
from bot.runtime.services import Startup, open_services
from bot.runtime.worker import open_worker
from tests.team import until


@pytest.fixture
async def worker(tmp_path):
    startup = Startup(Config(), tmp_path, secrets=Secrets.model_construct())
    async with open_services(startup) as services, open_worker(services, SERVER) as worker:
        yield worker


async def test_a_job_runs_again_after_it_fails_and_its_schedule_goes_when_it_is_removed(worker, monkeypatch):
    turns = []

    async def flaky(_):
        turns.append(DBOS.workflow_id)
        raise OSError("for now")

    async with workflows.launch_server(worker, {flaky: "* * * * * *"}):
        await until(lambda: len(turns) > 2)
    async with workflows.launch_server(worker, {}):
        assert await DBOS.list_schedules_async() == []
        assert await DBOS.get_workflow_status_async(turns[0])
        monkeypatch.setattr(workflows, "KEPT_SECONDS", -60)
        await workflows.forget_finished(worker)
        assert not await DBOS.get_workflow_status_async(turns[0])


async def test_dbos_would_tick_twice_at_a_time_of_day_that_the_clocks_repeat(worker):
    """Once this fails, each loop can have a DBOS schedule of its own."""
    async with workflows.launch_server(worker, {}):
        await DBOS.create_schedule_async(
            schedule_name="nightly",
            workflow_fn=workflows._tick,
            schedule="30 1 * * *",
            context="nightly",
            cron_timezone="America/New_York",
        )
        day = datetime(2026, 11, 1, tzinfo=UTC), datetime(2026, 11, 2, tzinfo=UTC)
        assert len(await asyncio.to_thread(DBOS.backfill_schedule, "nightly", *day)) == 2
