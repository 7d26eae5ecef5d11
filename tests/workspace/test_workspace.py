import asyncio
import contextlib
import os
import shutil
import subprocess
import sys
import uuid
from unittest.mock import AsyncMock

import pytest

from bot.config import Repo, SandboxConfig
from bot.domain.problems import Stop
from bot.workspace.caches import tidy_caches
from bot.workspace.folders import remove_folder
from bot.workspace.mirror import Mirror
from bot.workspace.proxy import Network, is_metadata
from bot.workspace.runtime import Runtime, Setup
from bot.workspace.sandbox import MAX_OUTPUT, Sandbox, SandboxSpec, empty_spec
from bot.workspace.scratch import scratch_folder
from bot.workspace.submodules import edited_submodules
from bot.workspace.workspace import Workspace
from tests.repos import commit, git, make_repo
from tests.team import gone, processes_with, until

pytestmark = pytest.mark.usefixtures("sandboxed")


async def open_workspace(tmp_path, source, setup=None, manifests=None, **settings):
    repo, mirror = Repo(url=str(source), **settings), Mirror(tmp_path / "mirrors", str(source))
    _, base = await mirror.update(repo.base, {})
    sandbox = Sandbox(SandboxConfig(), [])
    workspace = Workspace(tmp_path / uuid.uuid4().hex, mirror, sandbox, tmp_path / "setups", repo, base)
    setups = [Setup(project="all", folder="", commands=[setup])] if setup else []
    workspace.runtime = Runtime(setups=setups, manifests=manifests)
    await workspace.open()
    return workspace


async def output(workspace, command, commit=None):
    async with workspace.checkout(commit or workspace.base) as worktree:
        return (await worktree.run(command, timeout=120)).output


@pytest.mark.parametrize("base", ["feat/機能", "fix/#12", "a+b", "feat(x)-y"])
async def test_any_legal_branch_can_be_the_base(tmp_path, base):
    source = make_repo(tmp_path / "source")
    git(source, "switch", "-qc", base)
    tip = commit(source, {"here.txt": "x"})
    git(source, "switch", "-q", "main")
    assert (await open_workspace(tmp_path, source, base=base)).base == tip


async def test_a_half_removed_folder_is_built_again(tmp_path):
    workspace = await open_workspace(tmp_path, make_repo(tmp_path / "source", {"a.txt": "x"}))
    await workspace.worktree("coder", workspace.base)
    shutil.rmtree(workspace.git.folder)
    (workspace.git.folder / "worktrees/coder").mkdir(parents=True)

    await workspace.open()
    worktree = await workspace.worktree("coder", workspace.base)
    assert await worktree.snapshot() == await workspace.git("rev-parse", f"{workspace.base}^{{tree}}")


async def test_a_worktree_is_made_while_anothers_record_is_half_written(tmp_path):
    workspace = await open_workspace(tmp_path, make_repo(tmp_path / "source", {"a.txt": "x"}))
    other = await workspace.worktree("coder", workspace.base)
    (other.git.folder / "commondir").write_text("")

    said = await output(workspace, "git status --short; git rev-parse HEAD; ls")
    assert said.split() == [workspace.base, "a.txt"]


async def test_a_submodules_files_are_there_or_the_failure_names_it(tmp_path):
    library, source = (
        make_repo(tmp_path / "library", {"lib.txt": "from the library"}),
        make_repo(tmp_path / "app"),
    )
    git(source, "-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "vendor/lib")
    commit(source, {})
    workspace = await open_workspace(tmp_path, source)
    async with workspace.checkout(workspace.base) as worktree:
        assert (await worktree.run("cat vendor/lib/lib.txt", timeout=60)).output == "from the library"
        assert await worktree.snapshot() == git(source, "rev-parse", "HEAD^{tree}")
        assert await edited_submodules(worktree.tree, worktree.submodule_records) == []
        await worktree.run("echo edit >> vendor/lib/lib.txt", timeout=60)
        assert await edited_submodules(worktree.tree, worktree.submodule_records) == ["vendor/lib"]

    shutil.rmtree(library)
    with pytest.raises(Stop, match="submodule `vendor/lib` can't be fetched"):
        await output(await open_workspace(tmp_path / "other", source), "true")


@pytest.fixture(params=["overlaid where possible", "copied"])
def either_way(request, monkeypatch):
    if request.param == "copied":
        monkeypatch.setattr(Sandbox, "can_overlay", AsyncMock(return_value=False))


async def test_set_up_runs_once_for_a_commit_and_no_worktree_can_spoil_its_result(tmp_path, either_way):
    source = make_repo(tmp_path / "source")
    setup = "mkdir deps; date +%N > deps/stamp; cp deps/stamp ~/stamp; chmod 500 deps"
    show = "cat deps/stamp ~/stamp; echo spoilt | tee deps/stamp > ~/stamp"
    first = await output(await open_workspace(tmp_path, source, setup=setup), show)
    assert first.split()[0].isdigit() and len(first.split()) == 2
    assert await output(await open_workspace(tmp_path, source, setup=setup), show) == first

    commit(source, {"new.txt": "x"})
    assert await output(await open_workspace(tmp_path, source, setup=setup), show) != first


@pytest.mark.parametrize(("folder", "shared"), [("node_modules", True), ("dist", False)])
async def test_only_installed_dependencies_serve_the_next_commit_with_the_same_manifests(
    tmp_path, folder, shared
):
    source, setup = make_repo(tmp_path / "source"), f"mkdir {folder}; date +%N > {folder}/stamp"
    first = await output(await open_workspace(tmp_path, source, setup, "same"), f"cat {folder}/stamp")
    commit(source, {"new.txt": "x"})
    second = await output(await open_workspace(tmp_path, source, setup, "same"), f"cat {folder}/stamp")
    assert (first == second) == shared


async def test_a_link_in_a_commit_cannot_lead_set_ups_files_out_of_the_tree(tmp_path, either_way):
    source, outside = make_repo(tmp_path / "source"), tmp_path / "outside"
    outside.mkdir()
    git(source, "switch", "-qc", "trap")
    (source / "deps").symlink_to(outside)
    trap = commit(source, {})
    git(source, "switch", "-q", "main")
    workspace = await open_workspace(tmp_path, source, setup="mkdir deps; touch deps/file")
    assert await output(workspace, "readlink deps", trap) == f"{outside}\n" and not list(outside.iterdir())


async def test_a_lock_file_that_set_up_made_is_committed_only_with_a_manifest(tmp_path, either_way):
    source = make_repo(tmp_path / "source", {"Cargo.toml": ""})
    workspace = await open_workspace(tmp_path, source, setup="touch Cargo.lock")
    async with workspace.checkout(workspace.base) as worktree:
        for edit, paths in [
            ("touch a.rs", ["a.rs"]),
            ("echo x > Cargo.toml", ["Cargo.lock", "Cargo.toml", "a.rs"]),
        ]:
            await worktree.run(edit, timeout=60)
            assert await workspace.git.changed(workspace.base, await workspace.snapshot(worktree)) == paths


async def test_old_set_ups_are_evicted_unless_a_run_still_uses_them(tmp_path):
    source = make_repo(tmp_path / "source")
    in_use = await open_workspace(tmp_path, source, setup="echo first > made")
    worktree = await in_use.worktree("coder", in_use.base)
    for number in range(5):
        workspace = await open_workspace(tmp_path, source, setup=f"echo {number} > made")
        await workspace.worktree("coder", workspace.base)
        await remove_folder(workspace.folder)
    assert len(list(tmp_path.glob("setups/*/*/result.json"))) == 4
    assert (await worktree.run("cat made", timeout=60)).output == "first\n"


async def test_a_snapshot_holds_edits_deletions_and_odd_names(tmp_path):
    workspace = await open_workspace(tmp_path, make_repo(tmp_path / "source"))
    async with workspace.checkout(workspace.base) as worktree:
        edits = (
            "rm -r README.md shop; mkdir README.md; touch shop README.md/a '说 明*' ./-x; chmod +x CLAUDE.md"
        )
        await worktree.run(edits, timeout=60)
        changes = await workspace.git.changed(workspace.base, await worktree.snapshot())
    assert set(changes) == {
        *("-x", "CLAUDE.md", "README.md", "README.md/a", "shop", "shop/__init__.py", "shop/cart.py", "说 明*")
    }


async def test_a_timeout_ends_the_grandchildren_too():
    marker = f"marker-{uuid.uuid4()}"
    with empty_spec() as spec:
        command = f"setsid sh -c 'sleep 600; : {marker}' & sleep 600"
        finished = await Sandbox(SandboxConfig(), []).run(command, spec, timeout=1)
    assert finished.status is None
    await gone(marker)


@pytest.mark.parametrize("kind", ["bubblewrap", "none"])
async def test_a_command_that_a_kill_has_missed_ends_once_its_scratch_folder_is_given_up(kind, monkeypatch):
    scratch, marker = contextlib.ExitStack(), f"marker-{uuid.uuid4()}"
    folder = scratch.enter_context(scratch_folder())
    with empty_spec() as spec, scratch:
        monkeypatch.setattr("bot.workspace.sandbox.scratch_folder", lambda: contextlib.nullcontext(folder))
        argv = ["/bin/sh", "-c", f"echo up; sleep 600; : {marker}"]
        async with Sandbox(SandboxConfig(kind=kind), []).start(argv, spec) as process:
            assert await process.stdout.readline() == b"up\n" and processes_with(marker)
            scratch.close()
            await gone(marker)


async def test_toolchains_on_path_work_and_their_parent_folders_stay_hidden(tmp_path, monkeypatch):
    home = tmp_path / "home"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home / "venv"], check=True)
    programs = {
        ".pyenv/shims/shimmed": f"exec {home}/.pyenv/versions/1/bin/real",
        ".pyenv/versions/1/bin/real": "echo pyenv",
        ".nvm/versions/node/v1/lib/cli": "echo nvm",
        ".local/share/pipx/tool/bin/tool": "echo pipx",
        ".cargo/bin/rustup": "exec $RUSTUP_HOME/toolchains/stable/rustc",
        ".rustup/toolchains/stable/rustc": "echo rustup",
        ".cargo/credentials.toml": "secret",
        ".local/share/keyring": "secret",
    }
    for name, line in programs.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(f"#!/bin/sh\n{line}\n")
        (home / name).chmod(0o755)
    for link, target in {
        ".nvm/versions/node/v1/bin/cli": "../lib/cli",
        ".local/bin/tool": "../share/pipx/tool/bin/tool",
    }.items():
        (home / link).parent.mkdir()
        (home / link).symlink_to(target)
    folders = ("venv/bin", ".pyenv/shims", ".nvm/versions/node/v1/bin", ".local/bin", ".cargo/bin")
    monkeypatch.setenv("PATH", ":".join([*(str(home / folder) for folder in folders), "/usr/bin", "/bin"]))
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("RUSTUP_HOME", raising=False)

    command = "shimmed; cli; tool; rustup; python -c 'import sys; print(sys.prefix)'"
    command += f"; grep -rs secret {home}/.[cl]*"
    with empty_spec() as spec:
        finished = await Sandbox(SandboxConfig(), []).run(command, spec, timeout=60)
    assert finished.output.split() == ["pyenv", "nvm", "pipx", "rustup", str(home / "venv")]


def test_a_host_is_allowed_by_name_or_pattern_and_only_on_web_ports():
    network = Network(["registry.test", "*.Files.test"])
    asked = [("registry.test", 443), ("a.files.test", 80), ("registry.test", 22), ("evilfiles.test", 443)]
    assert [network.admit(*each) for each in asked] == [True, True, False, False]
    assert network.blocked == {"registry.test:22", "evilfiles.test"}


def test_link_local_addresses_are_recognised_in_both_spellings():
    assert [is_metadata(each) for each in ("169.254.0.1", "::ffff:169.254.0.1", "127.0.0.1")] == [
        True,
        True,
        False,
    ]


async def test_a_folder_that_is_read_only_and_nested_very_deep_is_removed(tmp_path):
    subprocess.run(["mkdir", "-p", "deep/" + "d/" * 1500], cwd=tmp_path, check=True)
    (tmp_path / "deep/d").chmod(0o500)
    await remove_folder(tmp_path / "deep")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("limit", "command"),
    [
        ({"memory_mb": 100}, "python3 -c 'import time; a = b\"x\" * 2**28; time.sleep(600)'"),
        ({"processes": 20}, "for i in $(seq 40); do sleep 600 & done; wait"),
    ],
)
async def test_a_command_that_holds_too_much_is_ended_and_told_why(limit, command):
    with empty_spec() as spec:
        finished = await Sandbox(SandboxConfig(**limit), []).run(command, spec, timeout=120)
    assert finished.status == 137 and f"`sandbox.{next(iter(limit))}`" in finished.output


async def test_only_the_end_of_a_flood_of_output_is_kept():
    with empty_spec() as spec:
        finished = await Sandbox(SandboxConfig(), []).run(
            "head -c 40M /dev/zero; echo end", spec, timeout=120
        )
    assert len(finished.output) == MAX_OUTPUT and finished.output.endswith("end\n")


async def test_a_mirror_that_nobody_has_used_for_a_month_is_removed(tmp_path):
    old, recent = [await open_workspace(tmp_path, make_repo(tmp_path / name)) for name in ("old", "recent")]
    os.utime(old.mirror.folder / "FETCH_HEAD", (0, 0))
    await tidy_caches(tmp_path)
    assert list(tmp_path.glob("mirrors/*.git")) == [recent.mirror.folder]


async def test_a_cancelled_command_leaves_no_task_reading_its_output(tmp_path):
    sandbox, before = Sandbox(SandboxConfig(kind="none"), []), asyncio.all_tasks()
    held = tmp_path / "held"
    # A stray child holds the pipe open for as long as its file is there.
    stray = f"setsid sh -c 'touch {held}; while [ -e {held} ]; do sleep 0.1; done' & wait"
    running = asyncio.create_task(
        sandbox.run(stray, SandboxSpec(tmp_path, tmp_path, Network([])), timeout=60)
    )
    await until(held.exists)
    running.cancel()
    await asyncio.wait([running])
    left = asyncio.all_tasks() - before
    held.unlink()
    await gone(str(held))
    assert running.cancelled() and not left
