import functools
import os
import shutil
import subprocess

import pytest

from handlers.demo.model import ScriptedModel, answer
from tests.scripts import costing, plan
from tests.team import Team


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"With CI=true nothing may be skipped. {report.longrepr}"
    return report


@functools.cache
def bubblewrap_works():
    probe = ["bwrap", "--unshare-all", "--unshare-user", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
    return bool(shutil.which("bwrap")) and subprocess.run(probe, capture_output=True).returncode == 0


@pytest.fixture
def sandboxed():
    if not bubblewrap_works():
        pytest.skip("bubblewrap can't run here; `octo-code doctor` says why")


@pytest.fixture
async def model():
    async with ScriptedModel(key="canary-model-key-0123456789").serve() as model:
        model.habits = {"planner": plan(), "reviewer": costing(0, answer("No objection."))}
        yield model


@pytest.fixture
async def team(tmp_path, model, sandboxed):
    async with Team(tmp_path, model).serve() as team:
        yield team
