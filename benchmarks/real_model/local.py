"""A small real model on loopback, behind conda-forge's llama-server."""

import asyncio
import contextlib
import secrets
import socket

import httpx

from benchmarks.real_model.conversion import CONTEXT, converted_model
from benchmarks.stage import show
from bot.config import SandboxConfig
from bot.workspace.sandbox import Sandbox
from bot.workspace.tools import Tool
from tests.team import TOOL_STORE

FOLDER = TOOL_STORE.parent / "real-model"


@contextlib.asynccontextmanager
async def serve_local_model():
    """Gives its URL and key."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    show(f"Preparing llama-server and its model in {FOLDER}")
    store = Sandbox(SandboxConfig(), []).tools
    store.folder = TOOL_STORE
    toolset = await store.install(Tool(name="llama.cpp"))
    if not toolset:
        raise SystemExit(
            "conda-forge has no llama.cpp for this machine. Set REAL_MODEL_URL and REAL_MODEL_KEY."
        )
    model, key, log = converted_model(FOLDER), secrets.token_hex(16), FOLDER / "server.log"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["-m", model, "-c", CONTEXT, "--parallel", 1, "--jinja", "--port", port, "--api-key", key]
    # Its threads wait for each other by spinning, which on a busy machine is far slower than one thread.
    options += ["--threads", 1]
    with log.open("w") as output:
        server = await asyncio.create_subprocess_exec(
            toolset.path[0] / "llama-server",
            *map(str, options),
            stdout=output,
            stderr=output,
            env=toolset.env,
        )
    try:
        url = f"http://127.0.0.1:{port}"
        while not await _is_ready(url):
            if server.returncode is not None:
                raise SystemExit(f"llama-server did not start. {log} says why.")
            await asyncio.sleep(0.2)
        yield url, key
    finally:
        if server.returncode is None:
            server.kill()
        await server.wait()


async def _is_ready(url):
    with contextlib.suppress(httpx.HTTPError):
        async with httpx.AsyncClient(trust_env=False) as http:
            return (await http.get(f"{url}/health")).is_success
    return False
