"""`octo-code verify`, as a person runs it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.repos import commit, git, make_repo

BASE = {
    "Makefile": "test:\n\tpython3 -m unittest\n",
    "size.py": "def kb(n):\n    return n // 1000\n",
    "test_size.py": "import unittest\n\nfrom size import kb\n\n\nclass Size(unittest.TestCase):\n"
    "    def test_zero(self):\n        self.assertEqual(kb(0), 0)\n",
}
CHANGE = {
    "size.py": "def kb(n):\n    return n // 1024\n",
    "test_size.py": BASE["test_size.py"]
    + "\n    def test_binary(self):\n        self.assertEqual(kb(1000), 0)\n",
}


@pytest.fixture
def repo(tmp_path):
    source = make_repo(tmp_path / "repo", BASE)
    git(source, "switch", "-qc", "fix")
    commit(source, CHANGE)
    return source


@pytest.fixture
def verify(tmp_path_factory, tmp_path):
    def run(*args, cwd=tmp_path, **env):
        scratch = tmp_path_factory.mktemp("t")
        env = {"PATH": os.environ["PATH"], "OCTO_CODE_DATA_DIR": tmp_path / "data", "TMPDIR": scratch, **env}
        command = [Path(sys.executable).with_name("octo-code"), "verify", *args]
        done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
        assert not list(scratch.iterdir())
        return done

    return run


def test_a_branch_is_judged_from_where_it_parted_and_the_checkout_is_left_alone(repo, verify, sandboxed):
    git(repo, "switch", "-q", "main")
    commit(repo, {"Makefile": "test:\n\tfalse\n"})
    (repo / "size.py").write_text("unfinished")
    before = {path: path.read_bytes() for path in repo.rglob("*") if path.is_file()}
    done = verify("--repo", repo, "--base", "main", "--head", "fix", "--json", PYTHONPROFILEIMPORTTIME="1")
    result = json.loads(done.stdout)
    assert (done.returncode, result["verdict"], result["flags"]) == (0, "proven", [])
    assert {check["name"]: check["status"] for check in result["checks"]}["proof"] == "passed"
    assert before == {path: path.read_bytes() for path in repo.rglob("*") if path.is_file()}
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pydantic" in imported and not imported & {"dbos", "sqlalchemy", "aiohttp"}


def test_a_flag_is_exit_1_in_a_detached_worktree_of_a_shallow_clone(repo, verify, tmp_path):
    commit(repo, {"Makefile": "test:\n\tpython3 -m unittest || true\n"})
    git(repo, "rebase", "-q", "--root", "--force-rebase")
    git(tmp_path, "clone", "-q", "--depth=2", repo.as_uri(), "shallow")
    git(tmp_path / "shallow", "worktree", "add", "-q", "--detach", "../linked")
    commit(tmp_path / "linked", {"README.md": "Sizes\n"})
    done = verify("--base", "HEAD~2", "--class", "chore", "--no-sandbox", cwd=tmp_path / "linked")
    assert done.returncode == 1 and done.stdout.startswith("passed: ")
    assert "defines the gates: `Makefile: test`" in done.stdout and "✓ make test: 2 passed" in done.stdout


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["--repo", "repo", "--base", "nope"], "'nope' is not a commit"),
        (["--repo", "missing", "--base", "main"], "not a git repo"),
        (["--repo", "repo", "--base", "fix", "--head", "main"], "swap the two"),
    ],
)
def test_wrong_usage_is_exit_2(repo, verify, args, said):
    done = verify(*args)
    assert done.returncode == 2 and said in done.stderr
