"""`octo-code mcp`."""

import asyncio

from handlers.cli.options import ConfigFile, NoSandbox, load_startup


def mcp(*, no_sandbox: NoSandbox = False, config: ConfigFile = None) -> None:
    """Serve the operations that an agent may use, as MCP tools over stdio."""
    from handlers.mcp import serve_tools

    asyncio.run(serve_tools(load_startup(config, optional=True, no_sandbox=no_sandbox)))
