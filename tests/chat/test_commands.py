"""The table of operations: the docs' new command, and how commands are read and refused."""

import asyncio
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

import prompts
from bot.app import commands
from bot.app.operations import execute, operations, operations_for
from bot.runtime.admission import is_paused
from bot.runtime.operation import Actor, Caller, Refusal
from tests.desk import asker

ROOT = Path(prompts.__file__).parent.parent
MAIN = ["-c", "from handlers.cli import main; main()"]


def environment(home):
    return {"PATH": os.defpath, "HOME": str(home), "OCTO_CODE_DATA_DIR": str(home / "data")}


async def terminal(source, home, *words):
    process = await asyncio.create_subprocess_exec(
        sys.executable, *MAIN, *words, env=environment(home), cwd=source, stdout=asyncio.subprocess.PIPE
    )
    return (await process.communicate())[0].decode(), process.returncode


@pytest.fixture
def extended(tmp_path):
    """A copy of the source with the two files of the docs' example, and no other change."""
    source, page = tmp_path / "source", (ROOT / "docs/extending.md").read_text()
    for name in ("bot", "handlers", "prompts"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("node_modules"))
    section = page[page.index("## A command") :]
    for language, path in (("python", "bot/app/commands/count.py"), ("toml", "prompts/chat/count.toml")):
        (source / path).write_text(re.search(rf"```{language}\n(.*?)```", section, re.DOTALL)[1])
    return source


def test_a_new_command_is_in_chat_and_in_help(desk, extended, monkeypatch, request):
    monkeypatch.setattr(commands, "__path__", [str(extended / "bot/app/commands")])
    monkeypatch.setattr(prompts, "FOLDER", extended / "prompts")
    operations.cache_clear()
    request.addfinalizer(operations.cache_clear)
    desk.say("add a --quiet flag to shop")
    for words in ("count T1", "/count T1", "@octo-code Count t1."):
        assert desk.say(words) == "T1 has had 1 run."
    for words in ("计数 T1", "/计数T1"):
        assert desk.say(words) == "T1 已运行 1 次。"
    assert desk.say("count") == "Name a task, such as `count T42`."
    assert "no task T2" in desk.say("count T2")
    assert "T1 has had" not in desk.say("count the orders in shop")
    assert "· `count` ·" in desk.say("help")
    assert "· `计数` ·" in desk.say("帮助")


async def test_a_new_command_is_in_the_terminal_and_in_mcp(desk, extended, tmp_path):
    desk.say("add a --quiet flag to shop")
    assert await terminal(extended, tmp_path, "count", "T1") == ("T1 has had 1 run.\n", 0)
    assert "Say how many runs a task has had." in (await terminal(extended, tmp_path, "--help"))[0]
    server = StdioServerParameters(
        command=sys.executable, args=[*MAIN, "mcp"], env=environment(tmp_path), cwd=extended
    )
    async with Client(server) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert tools["count"].annotations.read_only_hint
        answer = await client.call_tool("count", {"task": 1})
        assert answer.structured_content["text"] == "T1 has had 1 run."
        assert (await client.call_tool("merge", {"task": 1})).is_error


async def test_the_terminal_cancels_a_task_once(desk, tmp_path):
    desk.say("pause", by="ann")
    desk.say("add a --quiet flag to shop")
    assert await terminal(ROOT, tmp_path, "cancel", "1") == ("Cancelling T1.\n", 0)
    assert await terminal(ROOT, tmp_path, "cancel", "T1") == ("T1 has ended. See `octo-code show T1`.\n", 1)


async def test_bad_input_in_the_terminal_points_to_help_that_exists(desk):
    person = Actor(asker("ann"), person=True, caller=Caller.TERMINAL)
    with desk.worker.db.write() as session, pytest.raises(Refusal, match="See `octo-code status --help`"):
        execute(desk.worker, session, person, "status", {"task": "foo"})


def test_an_agent_gets_only_the_commands_that_read(desk):
    offered = {name for name, each in operations_for(Caller.MCP).items() if each.words}
    assert offered >= {"status", "cost", "repos", "help"}
    writing = {name for name, each in operations_for(Caller.MCP).items() if each.right != "read"}
    assert {name for name in writing if not name.startswith("loops_")} == {"request_change"}
    desk.say("add a --quiet flag to shop")
    agent = Actor(asker("ann"), person=False, caller=Caller.MCP)
    for name in ("start", "steer", "cancel", "approve", "reject", "merge", "erase", "pause", "console"):
        with desk.worker.db.write() as session, pytest.raises(Refusal) as caught:
            execute(desk.worker, session, agent, name, {"task": 1})
        assert caught.value.code == "forbidden"


def test_help_lists_the_commands_in_their_order(desk):
    assert (
        "`status` · `cancel` · `hold` · `retry` (with a hint, or `$10`) · `approve` · `reject`"
        in desk.say("help")
    )
    assert "`进度` · `取消` · `暂缓` · `重试`（可加提示或 `$10`）· `同意` · `驳回`" in desk.say("帮助")


@pytest.mark.parametrize(
    ("words", "by", "paused"),
    [
        ("/pause", "ann", True),
        ("Pause the bot!", "ann", True),
        ("暂停", "ann", True),
        ("暂停所有任务。", "ann", True),
        ("pause", "bob", False),
        ("暂停", "bob", False),
        ("暂停 T1", "ann", False),
        ("pause 这个任务", "ann", False),
        ("pause the video in shop when it is hidden", "ann", False),
    ],
)
def test_only_an_operators_bare_words_pause_the_bot(desk, words, by, paused):
    desk.say(words, by=by)
    with desk.worker.db.read() as session:
        assert is_paused(session) == paused
