"""Ways of ending that the real CLI can't be made to show."""

import json
import uuid

import httpx
import pytest

from bot.agents.login import Login
from bot.agents.process import Call, Engine
from bot.config import Config
from bot.workspace.sandbox import Sandbox, empty_spec
from tests.team import gone


async def call_script(tmp_path, script, kind="bubblewrap"):
    program = tmp_path / "claude"
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    config = Config.model_validate({"engine": {"path": program}, "sandbox": {"kind": kind}})
    async with httpx.AsyncClient() as http:
        with empty_spec() as spec:
            engine = Engine(config, Login(key="dummy"), Sandbox(config.sandbox, []), http)
            return await engine.call(Call("hello", str(uuid.uuid4()), budget=1), spec)


@pytest.mark.parametrize("kind", ["bubblewrap", "none"])
async def test_an_engine_that_never_exits_after_its_result_is_ended(tmp_path, sandboxed, kind):
    marker, result = f"marker-{uuid.uuid4()}", json.dumps({"type": "result", "result": "done"})
    reply = await call_script(tmp_path, f"sh -c 'sleep 600; : {marker}' &\necho '{result}'; sleep 600", kind)
    assert (reply.text, reply.problem) == ("done", None)
    await gone(marker)


async def test_an_engine_that_dies_without_a_result_shows_its_last_words(tmp_path, sandboxed):
    reply = await call_script(tmp_path, "echo 'unknown option --tools' >&2; exit 1")
    assert "unknown option --tools" in reply.problem.text()
