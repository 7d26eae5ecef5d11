"""The operations that an agent may call, as MCP tools, over stdio."""

import asyncio
import json
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from bot.app.operations import execute, operations_for
from bot.app.scheduler import schedule_runs
from bot.runtime.operation import Actor, Caller, Refusal
from bot.runtime.services import Startup
from bot.runtime.worker import Worker
from handlers.features import provided
from handlers.terminal import open_terminal, terminal_asker


async def serve_tools(startup: Startup) -> None:
    """Until the client hangs up. With no `serve` to hand runs to, this process carries them out."""
    async with open_terminal(startup, lambda _: None) as terminal, asyncio.TaskGroup() as tasks:
        scheduler, server = tasks.create_task(schedule_runs(terminal.worker)), _server(terminal.worker)
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())
        scheduler.cancel()


def _server(worker: Worker) -> Server[Any]:
    actor = Actor(terminal_asker("mcp"), person=False, caller=Caller.MCP)
    offered = operations_for(Caller.MCP)

    async def list_tools(_: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=name,
                description=operation.about,
                input_schema=operation.input.model_json_schema(),
                annotations=types.ToolAnnotations(read_only_hint=operation.right == "read"),
            )
            for name, operation in offered.items()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(
        _: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            if call.name not in offered:
                raise Refusal("not_found", "There is no such tool. List the tools, and call one of those.")
            with worker.db.write() as session:
                receipt = execute(worker, session, actor, call.name, call.arguments or {})
        except Refusal as refusal:
            receipt = refusal.as_json()
        text = types.TextContent(text=json.dumps(receipt, ensure_ascii=False))
        return types.CallToolResult(content=[text], structured_content=receipt, is_error=not receipt["ok"])

    return Server(
        "octo-code",
        version=version("octo-code"),
        instructions="\n\n".join(provided("mcp", "INSTRUCTIONS")),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
