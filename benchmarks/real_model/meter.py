"""A relay between the bot and the real model, which keeps its own count to hold the ledger against."""

import contextlib
import re
from dataclasses import dataclass

import httpx
from aiohttp import web

from handlers.demo.loopback import serve_on_loopback

COUNTS = re.compile(r'"((?:cache_read_|cache_creation_)?input_tokens|output_tokens)": ?(\d+)')
TOOL_CALL = re.compile(r'"type": ?"tool_use"')


@dataclass
class Meter:
    upstream: str
    upstream_key: str
    max_tokens: int | None  # for a model that rambles
    key: str = "canary-model-key-0123456789"
    url: str = ""
    replies: int = 0
    tokens: int = 0
    tool_calls: int = 0

    @contextlib.asynccontextmanager
    async def serve(self):
        app = web.Application(client_max_size=64 * 2**20)
        app.router.add_post("/v1/messages", self._pass_on)
        async with serve_on_loopback(app, handler_cancellation=True, shutdown_timeout=0.1) as self.url:
            yield self

    async def _pass_on(self, request):
        body = await request.json()
        if self.max_tokens:
            body["max_tokens"] = min(body["max_tokens"], self.max_tokens)
        headers = {name: value for name, value in request.headers.items() if name.startswith("anthropic-")}
        async with httpx.AsyncClient(timeout=600, trust_env="//127.0.0.1" not in self.upstream) as http:
            reply = await http.post(
                self.upstream + request.path_qs, json=body, headers=headers | {"x-api-key": self.upstream_key}
            )
        if reply.is_success:
            self.replies += 1
            # A later count of a kind replaces an earlier one.
            self.tokens += sum(map(int, dict(COUNTS.findall(reply.text)).values()))
            self.tool_calls += len(TOOL_CALL.findall(reply.text))
        passed = {
            name: reply.headers[name] for name in ("content-type", "retry-after") if name in reply.headers
        }
        return web.Response(status=reply.status_code, body=reply.content, headers=passed)
