"""With no option, `verify` installs what each kind of repo needs and proves a fix in it."""

from dataclasses import replace

import pytest

from bot.config import SandboxConfig
from bot.workspace.proxy import Network
from bot.workspace.sandbox import Sandbox, SandboxSpec
from bot.workspace.tools import Tool
from tests.environment.shapes import SHAPES
from tests.repos import commit, git, make_repo
from tests.verify.changes import edited


async def write_lock_file(shape, source, home):
    """Lock files hold download addresses, so the tests make theirs."""
    sandbox = Sandbox(SandboxConfig(), [])
    await sandbox.check()
    toolset = await sandbox.tools.provide([Tool(name=name) for name in shape.tools])
    spec = replace(SandboxSpec(source, home, Network(allowed=None)), toolset=toolset)
    locked = await sandbox.run(f"{shape.lock} && rm -rf node_modules .venv .pdm-python", spec, timeout=200)
    assert locked.ok, locked.output
    commit(source, {})


@pytest.mark.timeout(600)
@pytest.mark.parametrize("name", SHAPES)
async def test_a_fix_is_proven_with_no_option(team, name):
    shape = SHAPES[name]
    source = make_repo(team.folder / "shop", shape.files)
    if shape.lock:
        await write_lock_file(shape, source, team.home)
    git(source, "switch", "-qc", "fix")
    commit(source, edited(shape.files, *shape.fix))

    ran = await team.cli("verify", "--repo", source, "--base", "main", "--json")

    assert (ran.status, ran.json["verdict"]) == (0, "proven"), ran.out
    assert [gate["command"] for gate in ran.json["gates"]] == shape.gates
    assert ["high" in each.lower() for each in ran.json["proving"]] == [True]
    # The proving test ran by itself, with coverage.
    assert any(ran.json["executed"].values()), ran.json["notes"]
