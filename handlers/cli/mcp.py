"""`octo-code mcp`."""

import asyncio
import logging

from handlers.cli.options import ConfigFile, NoSandbox, load_startup


def mcp(*, no_sandbox: NoSandbox = False, config: ConfigFile = None) -> None:
    """Serve the operations on loops and the commands that only read, as MCP tools over stdio."""
    from bot.config.logs import configure_logs
    from handlers.mcp import serve_tools

    configure_logs(logging.WARNING)
    asyncio.run(serve_tools(load_startup(config, optional=True, no_sandbox=no_sandbox)))
