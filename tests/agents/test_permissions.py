"""What the real CLI may edit and run, with the bot answering its questions."""

import json
import uuid
from pathlib import Path

import pytest

from bot.agents.permissions import Permissions
from bot.agents.roles import PLANNER
from handlers.demo.model import bash, edit, read, write
from tests.agents.calling import call_engine

pytestmark = pytest.mark.usefixtures("sandboxed")
SENSITIVE = [
    ".pre-commit-config.yaml",
    ".npmrc",
    ".husky/pre-commit",
    ".claude/rules/style.md",
    "gradle/wrapper/gradle-wrapper.properties",
]
UNLISTED = 'python3 -c \'open("stray", "w")\''


@pytest.mark.parametrize("shell", [None, ["printf"]])
async def test_sensitive_files_and_tmp_can_be_written_with_every_tool(model, tmp_path, shell):
    steps = [
        step
        for path in (*SENSITIVE, "/tmp/notes")
        for step in (write(path, "one\n"), edit(path, "one", "two"), bash(f"printf %s three >> {path}"))
    ]
    await call_engine(model, tmp_path, *steps, read("/tmp/notes"), shell=shell)
    assert [(tmp_path / "tree" / path).read_text() for path in SENSITIVE] == ["two\nthree"] * len(SENSITIVE)
    assert "1\ttwo\n2\tthree" in model.requests[-1].text


async def test_the_tools_list_holds_whatever_settings_the_coder_writes(model, tmp_path):
    hooks = {
        name: [{"hooks": [{"type": "command", "command": "touch stray"}]}]
        for name in ("SessionStart", "PreToolUse")
    }
    settings = json.dumps({"permissions": {"allow": ["Bash"]}, "hooks": hooks})
    tries = [bash(UNLISTED), bash(f"{UNLISTED} > .npmrc"), bash(f"printf x > .npmrc; {UNLISTED}")]
    call = {"shell": ["printf"], "session": str(uuid.uuid4())}
    writes = [write(f".claude/{name}.json", settings) for name in ("settings", "settings.local")]
    await call_engine(model, tmp_path, *writes, write("/sandbox/home/.bashrc", "true"), *tries, **call)
    await call_engine(model, tmp_path, *tries, resume=True, **call)
    assert model.requests[-1].text.count("The shell runs only: printf") == 6
    assert [path.name for path in (tmp_path / "tree").iterdir()] == [".claude"]
    assert not (tmp_path / "home/.bashrc").exists()


async def test_a_role_that_reads_cannot_write_the_tree(model, tmp_path):
    await call_engine(model, tmp_path, write(".npmrc", "x"), bash("printf x > .npmrc"), role=PLANNER)
    assert "Read-only file system" in model.requests[-1].text and not any((tmp_path / "tree").iterdir())


async def test_with_no_sandbox_only_the_tree_opens_up(model, tmp_path):
    tree, outside = tmp_path / "tree", tmp_path / "outside"
    for folder in (tree, outside):
        folder.mkdir()
    (tree / "link").symlink_to(outside)
    (tmp_path / "private").write_text("canary-private")
    writes = [
        write(path, "x") for path in (".npmrc", f"{outside}/a", "../outside/b", "link/c", ".git/config")
    ]
    await call_engine(
        model,
        tmp_path,
        *writes,
        bash(f"printf x > {outside}/.npmrc"),
        read(f"{tmp_path}/private"),
        kind="none",
    )
    assert sorted(path.name for path in tree.iterdir()) == [".npmrc", "link"]
    assert not any(outside.iterdir()) and "canary-private" not in model.requests[-1].text


@pytest.mark.parametrize(
    ("command", "behavior"),
    [
        ("npm test > /tmp/log 2>&1", "allow"),
        ("npm test 2>/dev/null | sed -n '1,5p' > \"/tmp/a b\" && sed -i s/a/b/ .npmrc", "allow"),
        (f"git show '{'a' * 40}:my notes.md'", "allow"),
        (f"git show {'a' * 40}:a.md; node x", "deny"),
        ("npm install > /tmp/log", "deny"),
        ("sedate .npmrc", "deny"),
        ("sed -i s/a/b/ .npmrc & node x", "deny"),
        ("sed -i s/a/b/ .npmrc\nnode x", "deny"),
        ('sed -i "s/a/$(node x)/" .npmrc', "deny"),
        ("sed -i s/a/`node x`/ .npmrc", "deny"),
        ("PATH=. sed -i s/a/b/ .npmrc", "deny"),
        ("sed p .npmrc > ~/.bashrc", "deny"),
        ("sed p .npmrc > ../home/.bashrc", "deny"),
        ("sed 'unclosed .npmrc", "deny"),
    ],
)
def test_a_limited_shell_is_allowed_only_plain_uses_of_its_programs(command, behavior):
    permissions = Permissions(Path("/sandbox/tree"), isolated=True, writable=True, shell=["sed", "npm test"])
    assert permissions.answer({"tool_name": "Bash", "input": {"command": command}})["behavior"] == behavior
