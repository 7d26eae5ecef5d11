"""Running a command with real toolchains. They are installed once, in `.tools/store`."""

import uuid

from bot.config import SandboxConfig
from bot.workspace.proxy import Network
from bot.workspace.sandbox import Sandbox, SandboxSpec


async def run_with(tools, command, folder, sandbox=None, network=None, **more):
    sandbox = sandbox or Sandbox(SandboxConfig(), [])
    tree, home = folder / uuid.uuid4().hex, folder / "home"
    tree.mkdir()
    home.mkdir(exist_ok=True)
    spec = SandboxSpec(tree, home, network or Network([]), toolset=await sandbox.tools.provide(tools), **more)
    return await sandbox.run(command, spec, timeout=200)
