"""How long the real CLI lets a shell command run, and how long the bot waits for it."""

import asyncio
import json

import pytest

from bot.engine import process
from handlers.demo.model import Step, bash
from tests.engine.calling import call_engine

pytestmark = pytest.mark.usefixtures("sandboxed")
IMPATIENT = {"silence_seconds": 2}


@pytest.mark.parametrize(
    ("seconds", "default", "most"),
    [(30, 120_000, 600_000), (300, 300_000, 600_000), (1500.5, 1_500_500, 1_500_500)],
)
async def test_the_timeouts_fit_the_call_and_never_shrink(model, tmp_path, seconds, default, most):
    await call_engine(model, tmp_path, shell_seconds=seconds)
    shell = json.dumps(next(tool for tool in model.heard[0].body["tools"] if tool["name"] == "Bash"))
    assert str(default) in shell and f"max {most}" in shell


async def test_the_cli_ends_a_command_at_the_calls_timeout(model, tmp_path, monkeypatch):
    monkeypatch.setattr(process, "SHELL_DEFAULT_SECONDS", 0.1)
    reply = await call_engine(model, tmp_path, bash("tail -f /dev/null"), shell_seconds=1)
    assert reply.problem is None and "timed out after 1s" in model.heard[-1].text


async def test_only_a_running_command_may_outlast_the_silence_limit(model, tmp_path):
    slow, hung = (
        bash("timeout 2.5 tail -f /dev/null; echo $((6 * 7)) passed"),
        Step(before=asyncio.Event().wait),
    )
    reply = await call_engine(model, tmp_path, slow, hung, limits=IMPATIENT, shell_seconds=900)
    assert "42 passed" in model.heard[-1].text
    assert (reply.problem.code, reply.problem.facts) == ("engine_silent", {"seconds": 2})


async def test_a_short_shell_time_leaves_the_silence_limit_alone(model, tmp_path):
    reply = await call_engine(model, tmp_path, bash("tail -f /dev/null"), limits=IMPATIENT, shell_seconds=30)
    assert (reply.problem.code, reply.problem.facts) == ("engine_silent", {"seconds": 2})
