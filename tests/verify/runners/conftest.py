import os
import shutil
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from bot.config import SandboxConfig
from bot.workspace.git import Git
from bot.workspace.proxy import Network
from bot.workspace.sandbox import Sandbox, SandboxSpec
from bot.workspace.worktree import Worktree

JS = Path(__file__).parents[3] / ".tools/js"


@pytest.fixture
def project(tmp_path, monkeypatch, request):
    """Makes a worktree of the given files. The tests' own Python, which has pytest, comes first on PATH."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")

    def make(files, *, needs=(), js=False, sandbox="bubblewrap", env=None):
        for program in needs:
            if not shutil.which(program):
                pytest.skip(f"{program} is not installed")
        if js and not (JS / "installed").exists():
            pytest.skip("Jest and Vitest are missing; run `make .tools/js/installed`")
        if sandbox != "none":
            request.getfixturevalue("sandboxed")
        tree, home = tmp_path / "the tree", tmp_path / "the home"
        tree.mkdir()
        home.mkdir()
        for name, text in files.items():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            (tree / name).write_text(dedent(text).lstrip("\n"))
        if js:
            # A folder of links, since Vite writes into node_modules.
            (tree / "node_modules").mkdir()
            for package in (JS / "node_modules").iterdir():
                (tree / "node_modules" / package.name).symlink_to(package)
        box = Sandbox(SandboxConfig(kind=sandbox, read_only=[JS]), [])
        return Worktree(tmp_path, Git(), box, SandboxSpec(tree, home, Network([]), env=env or {}))

    return make
