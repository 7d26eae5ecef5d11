"""Serving a web application on a free loopback port."""

import contextlib
from collections.abc import AsyncIterator
from typing import Any

from aiohttp import web


@contextlib.asynccontextmanager
async def serve_on_loopback(app: web.Application, **options: Any) -> AsyncIterator[str]:
    """Serve `app` during the block, and yield its URL. `options` go to aiohttp's runner."""
    runner = web.AppRunner(app, access_log=None, **options)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
