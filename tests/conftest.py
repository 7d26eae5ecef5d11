import asyncio
import functools
import gc
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from bot.config import SandboxConfig
from bot.domain.problems import Stop
from bot.store.database import FILE_NAME, Database
from bot.workspace.sandbox import Sandbox
from handlers.demo.model import ScriptedModel, answer, reviewed
from tests.dispatcher import as_usual
from tests.scripts import costing, plan
from tests.team import TOOL_STORE, Team

# Every sandbox that a test makes shares one store, so a toolchain is downloaded once.
os.environ["OCTO_CODE_TOOLS_DIR"] = str(TOOL_STORE)


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since a test of the whole bot spends part of its time waiting."""
    return (yield) + 1


def pytest_collection_finish():
    """Keep the garbage collector off the modules and tests. It took a fifth of a worker's time."""
    gc.freeze()
    gc.set_threshold(10_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"With CI=true nothing may be skipped. {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _migrate_once(tmp_path_factory):
    """Give each worker that a test opens in this process a copy of one new database."""
    (empty := Database(tmp_path_factory.mktemp("database"))).close()

    def open_database(data, url=None, **options):
        if not (url or (data / FILE_NAME).exists()):
            data.mkdir(parents=True, exist_ok=True)
            shutil.copy(empty.path, data)
        return Database(data, url, **options)

    with mock.patch("bot.runtime.worker.Database", open_database):
        yield


@functools.cache
def bubblewrap_works():
    # In a thread, since a test's event loop may be running in this one.
    with ThreadPoolExecutor() as pool:
        try:
            pool.submit(asyncio.run, Sandbox(SandboxConfig(), []).check()).result()
        except Stop:
            return False
    return True


@pytest.fixture
def sandboxed():
    if not bubblewrap_works():
        pytest.skip("bubblewrap can't run here; `octo-code doctor` says why")


@pytest.fixture
def one_day():
    """For a test of what is counted by the UTC day. Just before midnight, it waits for the next day."""
    if (left := -time.time() % 86400) < 120:
        time.sleep(left + 1)


@pytest.fixture
async def model():
    async with ScriptedModel(key="canary-model-key-0123456789").serve() as model:
        model.default_replies = {"planner": plan(), "reviewer": costing(0, reviewed("No objection."))}
        model.default_replies["probe"] = costing(0, answer("I have no examples."))
        model.default_replies["dispatcher"] = as_usual
        yield model


@pytest.fixture
async def team(tmp_path, model, sandboxed):
    async with Team(tmp_path, model).serve() as team:
        yield team
        await team.crash()  # An orderly stop takes most of a second, and has tests of its own.
