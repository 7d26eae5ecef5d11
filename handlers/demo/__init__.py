"""`octo-code demo`: the real bot, engine, git and gates on a sample repo. Only the model is scripted."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from bot.config import Config, Repo, SandboxConfig, Secrets
from bot.engine.login import Login
from bot.problems import Stop
from bot.runs.tables import Task
from bot.services import Setting
from bot.workspace.git import Git
from bot.workspace.sandbox import Sandbox
from handlers.demo import stories
from handlers.demo.model import ScriptedModel
from handlers.terminal import Answer, open_terminal

INTRO = """\
This is the real bot, with the real Claude Code, git and gates, on a sample repo.
The model is a script on this machine: no account is used, and the cost shown is not charged."""
UNSANDBOXED = "bubblewrap can't run here, so the demo goes on without a sandbox. Real work would be refused."
OUTRO = 'Next, on your own repo and key: octo-code ask "..." --repo PATH'


async def play(keep: Path | None, show: Callable[[str], None]) -> Answer:
    show(INTRO)
    # The sample's gate needs a python3, and ours is the only one that is sure to exist.
    os.environ["PATH"] = os.pathsep.join(
        [str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]
    )
    sandbox = SandboxConfig()
    try:
        await Sandbox(sandbox, []).check()
    except Stop:
        sandbox = SandboxConfig(kind="none")
        show(UNSANDBOXED)
    with (
        contextlib.nullcontext(keep)
        if keep
        else tempfile.TemporaryDirectory(prefix="octo-code-demo-") as name
    ):
        folder = Path(name).resolve()
        await make_remote(folder / "shop.git", stories.SAMPLE)
        repo = Repo(url=str(folder / "shop.git"), gates=[stories.GATE])
        async with ScriptedModel().serve() as model:
            config, login = Config(repos={"shop": repo}, sandbox=sandbox), Login(model.url, model.key)
            setting = Setting(config, folder / "data", secrets=Secrets.model_construct(), login=login)
            async with open_terminal(setting, show) as terminal:
                for request in stories.feature(model):
                    show(f"\n> {request}")
                    answer = await terminal.ask(request)
                with terminal.worker.db.read() as session:
                    task = session.get_one(Task, 1)
    pull_request = f"\n\nThe pull request:\n\n# {task.pr_title}\n\n{task.pr_body}" if task.pr_body else "\n"
    kept = f"Look around: OCTO_CODE_DATA_DIR={folder / 'data'} octo-code show {task.name}\n" if keep else ""
    return replace(answer, text=f"{answer.text}{pull_request}\n{kept}{OUTRO}")


async def make_remote(folder: Path, files: Mapping[str, str]) -> None:
    await Git()("init", "-q", "--bare", "--initial-branch=main", folder)
    with tempfile.TemporaryDirectory() as tree:
        for name, text in files.items():
            Path(tree, name).parent.mkdir(parents=True, exist_ok=True)
            Path(tree, name).write_text(text, encoding="utf-8")
        git = Git(folder, Path(tree))
        await git("add", ".")
        await git(
            "-c",
            "user.name=sample",
            "-c",
            "user.email=sample@example.invalid",
            "commit",
            "-qm",
            "Start the shop",
        )
