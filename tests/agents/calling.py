"""Calling the real CLI with the scripted model, without the rest of the bot."""

import uuid

import httpx

from bot.agents.login import Login
from bot.agents.process import Call, Engine
from bot.agents.roles import CODER
from bot.config import Config
from bot.workspace.proxy import Network
from bot.workspace.sandbox import Sandbox, SandboxSpec
from handlers.demo.model import Step


async def call_engine(model, folder, *steps, role=CODER, kind="bubblewrap", **more):
    """Play the steps in `folder / "tree"`."""
    config = Config.model_validate({"sandbox": {"kind": kind}})
    spec = SandboxSpec(folder / "tree", folder / "home", Network([]), writable=role.writes)
    for each in (spec.tree, spec.home):
        each.mkdir(exist_ok=True)
    model.script(*steps, Step("Done."), role=None)
    call = Call("Go.", **{"session": str(uuid.uuid4()), "budget": 5, "tools": role.tools} | more)
    async with httpx.AsyncClient() as http:
        engine = Engine(config, Login(model.url, model.key), Sandbox(config.sandbox, []), http)
        return await engine.call(call, spec)
