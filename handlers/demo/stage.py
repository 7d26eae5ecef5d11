"""Where a story is played: the sample repo, the scripted model and a terminal."""

import contextlib
import os
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from bot.agents.login import Login
from bot.change.follow import Follower
from bot.config import Config, Repo, SandboxConfig, Secrets
from bot.config.model import Eval
from bot.domain.problems import Stop
from bot.runtime.services import Startup
from bot.store.tasks import latest_run
from bot.workspace.git import Git
from bot.workspace.sandbox import Sandbox
from handlers.demo.forge import COMMITTER, DemoForge
from handlers.demo.model import ModelRequest, ScriptedModel, Step, answer, dispatched, reviewed
from handlers.demo.sample import ONBOARDED
from handlers.terminal import Answer, Terminal, open_terminal

NO_EXAMPLES = answer("The request gives me nothing more to try.")
UNSANDBOXED = "bubblewrap can't run here, so the demo goes on without a sandbox. Real work would be refused."


@dataclass
class Stage:
    model: ScriptedModel
    terminal: Terminal
    remote: Path
    forge: DemoForge | None = None

    def show(self, text: str) -> None:
        self.terminal.show(text)

    async def ask(self, request: str) -> Answer:
        self.show(f"\n> {request}")
        return await self.terminal.ask(request)

    async def add(self, files: Mapping[str, str], *, evals: Mapping[str, Eval]) -> None:
        """Add to the sample repo and its config, before the story begins."""
        await commit_files(self.remote, {**ONBOARDED, **files}, "Find repeated orders")
        self.terminal.worker.config.repos["shop"].evals.update(evals)

    async def add_branch(self, name: str) -> None:
        await Git(self.remote)("branch", name, "main")

    async def merge(self, done: Answer) -> None:
        self.show(f"\n{done.text}")
        if done.run and done.run["commit"]:
            await Git(self.remote)("update-ref", "refs/heads/main", done.run["commit"])
            self.show("\nA teammate merges it.")

    def review_with(self, objections: Iterable[str]) -> None:
        self.forge = DemoForge(str(self.remote), objections)
        self.terminal.worker.services.forges[str(self.remote)] = self.forge

    async def follow(self) -> Answer:
        """Do what `serve` does every minute: look at the forge, and carry out what that calls for."""
        await Follower(self.terminal.worker).look()
        with self.terminal.worker.db.read() as session:
            run = latest_run(session)
        return await self.terminal.follow(run.id)


def start_or_describe(request: ModelRequest) -> Step:
    return dispatched("start" if "start" in request.tools else "describe_request")


async def sample_sandbox(folder: Path, show: Callable[[str], None]) -> SandboxConfig:
    """Get this process ready to run the sample's gate, and choose the sandbox that can."""
    # The gate needs a python3, and ours is the only one that is sure to exist.
    os.environ["PATH"] = os.pathsep.join(
        [str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]
    )
    try:
        await Sandbox.configured(Config(), folder / "data").check()
    except Stop:
        show(UNSANDBOXED)
        return SandboxConfig(kind="none")
    return SandboxConfig()


@contextlib.asynccontextmanager
async def open_stage(folder: Path, show: Callable[[str], None]) -> AsyncIterator[Stage]:
    sandbox, remote = await sample_sandbox(folder, show), folder / "shop.git"
    await make_remote(remote, ONBOARDED)
    async with ScriptedModel().serve() as model:
        model.default_replies |= {
            "reviewer": reviewed("It does what the plan says."),
            "probe": NO_EXAMPLES,
            "dispatcher": start_or_describe,
        }
        config = Config(repos={"shop": Repo(url=str(remote))}, sandbox=sandbox)
        login = Login(model.url, model.key)
        startup = Startup(config, folder / "data", secrets=Secrets.model_construct(), login=login)
        async with open_terminal(startup, show) as terminal:
            yield Stage(model, terminal, remote)


async def make_remote(folder: Path, files: Mapping[str, str]) -> None:
    await Git()("init", "-q", "--bare", "--initial-branch=main", folder)
    await commit_files(folder, files, "Start the shop")


async def commit_files(folder: Path, files: Mapping[str, str], subject: str) -> None:
    with tempfile.TemporaryDirectory() as tree:
        for name, text in files.items():
            Path(tree, name).parent.mkdir(parents=True, exist_ok=True)
            Path(tree, name).write_text(text, encoding="utf-8")
        git = Git(folder, Path(tree))
        await git("add", ".")
        await git(*COMMITTER, "commit", "-qm", subject)
