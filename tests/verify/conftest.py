import contextlib
import hashlib
import os
import shutil
import sys
import uuid
from pathlib import Path

import pytest

from bot.config import Repo, SandboxConfig
from bot.verify.local import find_commits, local_workspace
from bot.verify.verifier import Policy, verify
from bot.workspace.sandbox import Sandbox
from tests.repos import commit, git, make_repo
from tests.verify.changes import edited
from tests.verify.go import GO_ENV

# Tests are selected as for a slow suite, which must change no verdict. The flows' tests run theirs whole.
DEFAULTS = {"hunk_seconds": 0, "select_seconds": 0}


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """Base repos and caches, so that each baseline is measured once."""
    return tmp_path_factory.mktemp("verify")


@pytest.fixture
def workspace_of(shared, monkeypatch):
    """Opens a workspace for the commits that these edits make, one commit for each list of them."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    # The first test that measures Rust or Java installs a tool for it, however slow the machine is.
    monkeypatch.setattr("bot.verify.coverage.INSTALL_SECONDS", 500)

    @contextlib.asynccontextmanager
    async def open_(base, *commits, message="change", env=None):
        source = shared / hashlib.sha256(repr(base).encode()).hexdigest()[:8]
        if not source.exists():
            make_repo(source, base)
        git(source, "switch", "-qc", uuid.uuid4().hex, "main")
        files = dict(base)
        for edits in commits:
            files |= (changed := edited(files, *edits))
            commit(source, changed, message)
        # No sandbox, so that Go's build cache can be shared. test_command.py runs in one.
        settings = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"} | GO_ENV
        repo = Repo(url=str(source), setup=[], env=settings | (env or {}))
        found = await find_commits(source, "main", "HEAD")
        async with local_workspace(found, repo, Sandbox(SandboxConfig(kind="none"), []), shared) as workspace:
            yield workspace, found.head

    return open_


@pytest.fixture
def judge(workspace_of):
    async def judge(base, edits, gate, *, env=None, **policy):
        gates = [gate] if isinstance(gate, str) else gate
        if (program := gates[0].split()[0]) != "cd" and not shutil.which(program):
            pytest.skip(f"{program} is not installed")
        async with workspace_of(base, edits, env=env) as (workspace, head):
            verification = await verify(workspace, head, Policy(gates=gates, **DEFAULTS | policy))
        for finding in (*verification.reasons, *verification.flags, *verification.notes):
            assert finding.text("en") != finding.text("zh")
        return verification

    return judge
