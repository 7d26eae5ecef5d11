import asyncio
import os
import shutil
from pathlib import Path

import pytest

from bot.config import Config, SandboxConfig
from bot.domain.problems import Stop
from bot.workspace.bubblewrap import NotInstalledYet
from bot.workspace.caches import tidy_caches
from bot.workspace.sandbox import Sandbox
from bot.workspace.tools import Tool, one_per_name
from bot.workspace.versions import fits, specs_to_try
from tests.tooling import run_with

pytestmark = pytest.mark.usefixtures("sandboxed")

MAKE = Tool(name="make", version="4.2.1")
NOWHERE = "file:///nowhere"


@pytest.fixture
def data(tmp_path, monkeypatch):
    """A data folder with an empty store. The shared store's bubblewrap, if any, is on PATH."""
    shared = Path(os.environ["OCTO_CODE_TOOLS_DIR"]).glob("installs/bubblewrap-*/programs")
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv(
        "PATH", os.pathsep.join([str(tmp_path / "bin"), *map(str, shared), os.environ["PATH"]])
    )
    monkeypatch.delenv("OCTO_CODE_TOOLS_DIR")
    return tmp_path / "data"


def sandbox_in(data, mirror=None, **settings):
    return Sandbox(SandboxConfig(**settings), [data], data=data, mirror=mirror)


def put_on_path(data, name, script):
    (data.parent / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
    (data.parent / "bin" / name).chmod(0o755)


def test_a_wish_is_loosened_step_by_step():
    wish = Tool(name="node", version="18|>=20", prefer="v20.11.1")
    hard = "18.*|>=20"
    assert specs_to_try(wish, "24") == [*(f"{v}.*,({hard})" for v in ("20.11.1", "20.11", "20", "24")), hard]


def test_two_projects_wishes_must_both_hold():
    (both,) = one_per_name([Tool(name="node", version="18|22"), Tool(name="node", version=">= 20 <23")])
    assert [fits(both, version) for version in ("18.1.0", "20.1.0", "22.1.0")] == [False, False, True]


async def test_an_install_is_made_once_pinned_read_only_and_removed_when_unused(data, tmp_path):
    assert await sandbox_in(data).tools.find([MAKE]) is None and not data.exists()
    first, second = await asyncio.gather(*(sandbox_in(data).tools.provide([MAKE]) for _ in range(2)))
    assert first == second and first.versions == {"make": "4.2.1"}

    (data / "private.db").touch()
    command = f"make -v | head -1; touch {first.folders[0]}/x; ls {data}"
    offline = sandbox_in(data, NOWHERE, read_only=[tmp_path])
    said = (await run_with([MAKE], command, tmp_path, offline)).output
    assert "Make 4.2.1" in said and "Read-only" in said and "private.db" not in said
    assert "4.2.1" in (await run_with([MAKE], "make -v", tmp_path, sandbox_in(data, kind="none"))).output

    # As a crash leaves it.
    (first.folders[0] / "toolset.json").unlink()
    (first.folders[0] / "bin/make").unlink()
    assert (await run_with([MAKE], "make -v", tmp_path, sandbox_in(data))).ok

    await tidy_caches(data)
    assert await offline.tools.find([MAKE]) == first
    os.utime(first.folders[0] / "toolset.json", (0, 0))
    await tidy_caches(data)
    assert not first.folders[0].exists() and await offline.tools.find([MAKE]) is None


async def test_a_host_tool_is_tried_once_and_again_when_it_changes(data):
    calls, wish = data.parent / "calls", Tool(name="widget", version=">=2", prefer="2.9")
    put_on_path(data, "widget", f"echo >>{calls}; echo widget 2.1.0")
    for _ in range(2):
        toolset = await sandbox_in(data, NOWHERE, kind="none").tools.provide([wish])
        assert toolset.versions == {"widget": "2.1.0"} and calls.read_text() == "\n"

    put_on_path(data, "widget", "echo widget 3.0.0")
    assert (await sandbox_in(data, NOWHERE).tools.provide([wish])).versions == {"widget": "3.0.0"}
    put_on_path(data, "widget", "echo widget 2.1.0; exit 1")
    with pytest.raises(Stop, match=r"tools\.mirror"):
        await sandbox_in(data, NOWHERE).tools.provide([wish])


@pytest.mark.parametrize(
    ("tool", "words"),
    [
        (Tool(name="make", version=">=999"), "Neither this machine nor conda-forge"),
        (Tool(name="other::make"), "doesn't name a tool"),
        (Tool(name="make", version="4[url=x]"), "doesn't name a tool"),
        (Tool(name="make", version=">>4"), "doesn't name a tool"),
    ],
)
async def test_a_wish_that_cannot_be_met_says_what_to_do(tool, words):
    with pytest.raises(Stop, match=words):
        await Sandbox(SandboxConfig(), []).tools.provide([tool])


async def test_pnpm_and_yarn_are_exact_and_run_on_the_wanted_node(tmp_path):
    tools = [Tool(name="node", prefer="22.0.999"), Tool(name="pnpm", version="10.4.1")]
    command = """yarn -v; echo '{"packageManager": "pnpm@9.1.0"}' >package.json; pnpm -v; pnpm exec node -v"""
    ran = await run_with([*tools, Tool(name="yarn", version="4.5.0")], command, tmp_path)
    yarn, pnpm, node = ran.output.split()
    assert (yarn, pnpm) == ("4.5.0", "10.4.1") and node.startswith("v22.")


@pytest.mark.parametrize("old", [False, True])
async def test_bubblewrap_is_installed_where_the_host_has_none_that_will_do(data, monkeypatch, old):
    if old:
        put_on_path(data, "bwrap", "echo usage: bwrap --tmpfs DEST")
    monkeypatch.setenv("PATH", str(data.parent / "bin"))
    sandbox = Sandbox.configured(Config(), data)
    with pytest.raises(NotInstalledYet):
        await sandbox.check(install=False)
    assert not data.exists()

    await sandbox.check()
    assert (await run_with([], "echo $PWD", data.parent, sandbox)).output == "/sandbox/tree\n"
    await sandbox_in(data, NOWHERE).check(install=False)


async def test_a_command_has_an_ordinary_home_and_its_trees_programs_first(tmp_path):
    command = f"""mkdir -p ~/.cache/x ~/.config/x tools && git init -q && git commit -q --allow-empty -m x &&
    ln -s {shutil.which("echo")} tools/git && $SHELL -c 'git ours'"""
    ran = await run_with([], command, tmp_path, path=["tools"], writable_git=True)
    assert ran.output == "ours\n"
