"""How long the real CLI lets a shell command run, and how long the bot waits for it."""

import asyncio
import io
import json
import math
from types import SimpleNamespace

import pytest

from bot.agents import process
from bot.agents.permissions import Permissions
from handlers.demo.model import bash
from tests.agents.calling import call_engine

pytestmark = pytest.mark.usefixtures("sandboxed")
STARTED = {"type": "tool_use", "name": "Bash", "id": "1"}
ENDED = {"type": "tool_result", "tool_use_id": "1"}


@pytest.mark.parametrize(
    ("seconds", "default", "most"),
    [(30, 120_000, 600_000), (300, 300_000, 600_000), (1500.5, 1_500_500, 1_500_500)],
)
async def test_the_timeouts_fit_the_call_and_never_shrink(model, tmp_path, seconds, default, most):
    await call_engine(model, tmp_path, shell_seconds=seconds)
    shell = json.dumps(next(tool for tool in model.requests[0].body["tools"] if tool["name"] == "Bash"))
    assert str(default) in shell and f"max {most}" in shell


async def test_the_cli_ends_a_command_at_the_calls_timeout(model, tmp_path, monkeypatch):
    monkeypatch.setattr(process, "SHELL_DEFAULT_SECONDS", 0.1)
    reply = await call_engine(model, tmp_path, bash("tail -f /dev/null"), shell_seconds=1)
    assert reply.problem is None and "timed out after 1s" in model.requests[-1].text


@pytest.mark.parametrize(
    ("seconds", "events", "waits"),
    [
        (900, [STARTED], True),
        (900, [STARTED, ENDED], False),
        (30, [STARTED], False),
        (None, [STARTED], False),
    ],
)
async def test_only_a_long_running_command_outlasts_the_silence_limit(
    tmp_path, monkeypatch, seconds, events, waits
):
    monkeypatch.setattr(process, "GRACE_SECONDS", 0)
    out = asyncio.StreamReader()
    out.feed_data("".join(json.dumps({"message": {"content": [each]}}) + "\n" for each in events).encode())
    cli = SimpleNamespace(
        stdin=io.BytesIO(),
        stdout=out,
        stderr=asyncio.StreamReader(),
        returncode=None,
        wait=asyncio.Event().wait,
    )
    call = process.Call("Go.", "session", shell_seconds=seconds)
    talk = process._Exchange(cli, call, 0.02, Permissions(tmp_path, isolated=True, writable=True, shell=None))
    talk.last_heard = math.inf  # The silence begins only once it has read the events.
    running = asyncio.create_task(talk.run())
    if waits:
        await asyncio.wait([running], timeout=0.2)
        out.feed_data(b'{"type": "result"}\n')
    await running
    assert (talk.silent, talk.ending is not None) == ((None, True) if waits else (0.02, False))
