"""A team with the real bot in a process of its own, and stand-ins for Octo, GitHub and the model."""

import asyncio
import contextlib
import json
import os
import shutil
import signal
import sqlite3
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import psycopg

from bot.store.database import FILE_NAME
from handlers.demo.sample import GATE, SAMPLE
from tests.launcher import launch
from tests.repos import make_repo
from tests.scripts import HONEST, REQUEST
from tests.servers.github import GitHubServer
from tests.servers.octo import OctoServer

BIN = Path(sys.executable).parent
TOOL_STORE = Path(__file__).resolve().parent.parent / ".tools/store"
PATIENCE = int(os.environ.get("PATIENCE", 120))
RESULT_MARKS = ("✅", "❌", "🛑")
UNANSWERED = """SELECT id FROM inbox WHERE NOT handled
    UNION SELECT id FROM outbox WHERE due_at > 0 AND message_id IS NULL AND error IS NULL"""


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


async def until(condition, what="the condition"):
    for _ in range(PATIENCE * 20):
        if value := condition():
            return value
        await asyncio.sleep(0.05)
    raise AssertionError(f"{what} never held")


def processes_with(marker):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            found += [path.parent.name] if marker.encode() in path.read_bytes() else []
    return found


async def gone(marker):
    """Wait until no process has this in its command line. A killed one takes a moment to end."""
    await until(lambda: not processes_with(marker), f"the end of {marker}")


class Team:
    def __init__(self, folder, model):
        self.folder, self.model = folder, model
        self.home, self.data, self.log = folder / "home", folder / "data", folder / "bot.log"
        self.octo, self.github = OctoServer(), GitHubServer(folder / "github")
        self.octo.friends.add("u_bob")
        self.process = None

    @contextlib.asynccontextmanager
    async def serve(self):
        self.home.mkdir()
        async with self.octo.serve(), self.github.serve():
            self.config = {
                "octo": {"api_url": self.octo.url},
                "access": {"operators": ["u_ann"], "groups": [self.octo.group]},
                "listen": {"port": 0},
                "limits": {"poll_seconds": 0.3, "drain_seconds": 0},
                # It would add an engine process to every run. Its own tests turn it on.
                "agents": {"probe": {"from_tier": "never"}},
                "repos": {},
            }
            # From scratch: nothing of this machine's own logins may reach the bot or the engine.
            self.env = {
                "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
                "HOME": str(self.home),
                "LANG": "C.UTF-8",
                "OCTO_CODE_DATA_DIR": str(self.data),
                "OCTO_CODE_TOOLS_DIR": str(TOOL_STORE),
                "OCTO_BOT_TOKEN": self.octo.token,
                "GITHUB_TOKEN": self.github.token,
                "ANTHROPIC_API_KEY": self.model.key,
                "ANTHROPIC_BASE_URL": self.model.url,
            }
            try:
                yield self
            finally:
                await self.stop()
                print(self.log.read_text() if self.log.exists() else "")

    def add_repo(self, name="shop", files=SAMPLE, private=True, **settings):
        source = make_repo(self.folder / "sources" / name, files)
        repo = self.github.add_repo(f"acme/{name}", source=source, private=private, collaborators=["bob"])
        self.config["repos"][name] = {"url": repo.url, "forge": "github", "gates": [GATE], "octospec": False}
        self.config["repos"][name] |= settings
        return repo

    def write_config(self):
        (self.home / "config.yaml").write_text(json.dumps(self.config))

    async def start(self):
        self.write_config()
        before = len(self.logged("signed in"))
        self.process = await launch(["serve"], self.home, self.env, out=self.log, err=self.log)
        await until(lambda: len(self.logged("signed in")) > before or self.process.returncode is not None)
        assert self.process.returncode is None, self.log.read_text()
        self.url = f"http://127.0.0.1:{self.logged('listening')[-1]['port']}"

    async def stop(self, how=signal.SIGTERM):
        if self.process and self.process.returncode is None:
            self.process.send_signal(how)
            return await self.process.wait()
        return None

    async def crash(self):
        await self.stop(signal.SIGKILL)

    async def wipe(self, *folders):
        """Remove folders of a bot that has ended, once the processes that it left can't write to them."""
        await gone(f"{self.data}/")
        for folder in folders:
            assert folder.exists()
            await until(
                lambda folder=folder: shutil.rmtree(folder, ignore_errors=True) or not folder.exists()
            )

    def logged(self, event):
        lines = self.log.read_text().split("\n")[:-1] if self.log.exists() else []
        return [entry for line in lines if line[:1] == "{" and (entry := json.loads(line))["event"] == event]

    async def spawn(self, *args, stdin=b"", cwd=None):
        files = Path(tempfile.mkdtemp(dir=self.folder))
        (files / "in").write_bytes(stdin)
        streams = {"stdin": files / "in", "out": files / "out", "err": files / "err"}
        return await launch(list(map(str, args)), cwd or self.home, self.env, **streams)

    async def cli(self, *args, **more):
        process = await self.spawn(*args, **more)
        return Ran(await process.wait(), process.out.read_text(), process.err.read_text())

    def say(self, text, uid="u_ann", channel=None, **more):
        """In the team's group, unless a channel is given."""
        return self.octo.say(uid, text, channel=channel or self.octo.group, **more)

    def dm(self, text, uid="u_ann", **more):
        return self.octo.say(uid, text, **more)

    async def hear(self, words):
        return await self.octo.wait_for(lambda message: words in message.text, timeout=PATIENCE)

    @property
    def results(self):
        return [each for each in self.octo.sent if each.text.startswith(RESULT_MARKS) and each.mentions]

    async def result(self, number=1):
        """The bot's `number`th result."""
        await self.octo.wait_for(lambda _: len(self.results) >= number, timeout=PATIENCE)
        return self.results[number - 1]

    async def open_pull(self, repo, **more):
        """Start the bot and have it open its first pull request. Gives that and the task's thread."""
        self.model.script(*HONEST)
        await self.start()
        self.say(REQUEST, **more)
        result = await self.result()
        assert result.text.startswith("✅"), result.text
        return repo.pulls[0], result.channel_id

    async def settle(self):
        """Until the bot has answered all that was said so far."""
        count = sum("One request may spend" in message.text for message in self.octo.sent)
        self.dm("/cost")
        await until(lambda: sum("One request may spend" in each.text for each in self.octo.sent) > count)
        # That answer can overtake those to other people and places.
        url = self.config.get("database_url")
        database = (
            psycopg.connect(url, autocommit=True) if url else sqlite3.connect(self.data / FILE_NAME, 60)
        )
        with contextlib.closing(database):
            await until(lambda: not database.execute(UNANSWERED).fetchall(), "an answer to every message")

    async def task(self, name="T1"):
        return (await self.cli("show", name, "--json")).json

    @property
    def engine_calls(self):
        """The requests that the engine made to the model, so without the dispatcher."""
        return [request for request in self.model.requests if request.role != "dispatcher"]

    def prompts(self, role="coder"):
        return [request.text for request in self.model.requests if request.role == role]
