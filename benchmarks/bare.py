"""The yardstick: the bot's model calls, the gates once, a commit and a push, and nothing else."""

import asyncio
import json
import uuid
from asyncio.subprocess import DEVNULL, PIPE, STDOUT

import httpx

from bot.agents.process import ENVIRONMENT, Call, Engine
from bot.agents.roles import CODER, PLANNER, PROBE, REVIEWER
from bot.change.plain_request import TOOLS
from bot.config import Config
from tests.repos import ENV


class BareScript:
    def __init__(self, team, repo, gate):
        self.folder, self.gate = team.folder / "bare", gate
        self.url = repo.url.replace("://", f"://x:{team.github.token}@")
        home = self.folder / "home"
        home.mkdir(parents=True)
        own = {name: team.env[name] for name in ("PATH", "LANG", "TMPDIR", "ANTHROPIC_API_KEY")}
        self.env = ENV | ENVIRONMENT | own | {"HOME": str(home), "ANTHROPIC_BASE_URL": team.model.url}

    async def clone(self):
        await self._run(self.folder, "git", "clone", "-q", self.url, "clone")

    async def carry_out(self, request):
        clone, branch = self.folder / "clone", f"bare-{uuid.uuid4().hex[:8]}"
        tree = self.folder / branch
        await self._run(clone, "git", "fetch", "-q")
        await self._run(clone, "git", "worktree", "add", "-q", "-b", branch, tree, "origin/main")
        await self._dispatch(request)
        await self._call(tree, PLANNER, request)
        await asyncio.gather(self._call(tree, CODER, request), self._call(tree, PROBE, request))
        await self._run(tree, "git", "add", "-A")
        await self._run(tree, "git", "commit", "-q", "-m", request)
        await self._run(tree, "sh", "-c", self.gate)
        await self._call(tree, REVIEWER, request)
        await self._run(tree, "git", "push", "-q", "origin", branch)

    async def _dispatch(self, request):
        prompt = f"You are the dispatcher of octo-code.\n<message>\n{request}\n</message>"
        body = {
            "model": "claude-haiku-5-5",
            "tools": [{"name": name, "input_schema": tool.schema} for name, tool in TOOLS.items()],
            "messages": [{"role": "user", "content": prompt}],
        }
        url, key = self.env["ANTHROPIC_BASE_URL"], self.env["ANTHROPIC_API_KEY"]
        async with httpx.AsyncClient(trust_env=False, verify=False) as http:
            reply = await http.post(f"{url}/v1/messages", json=body, headers={"x-api-key": key})
        reply.raise_for_status()

    async def _call(self, tree, role, request):
        call = Call("", str(uuid.uuid4()), budget=5, tools=role.tools, schema=role.schema, turns=role.turns)
        # The bot's own command line, so that the two can't drift apart.
        argv = Engine(Config(), None, None, None)._argv(call)
        message = {"role": "user", "content": f"You are the {role.name} of octo-code. {request}"}
        line = json.dumps({"type": "user", "message": message, "client_composed": True})
        await self._run(tree, *argv, stdin=f"{line}\n".encode())

    async def _run(self, cwd, *argv, stdin=None):
        streams = {"stdin": PIPE if stdin else DEVNULL, "stdout": PIPE, "stderr": STDOUT}
        process = await asyncio.create_subprocess_exec(*argv, cwd=cwd, env=self.env, **streams)
        output, _ = await process.communicate(stdin)
        assert process.returncode == 0, f"The bare script failed at {argv[:2]}: {output.decode()[-2000:]}"
