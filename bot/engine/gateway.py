"""The engine's way to the model. It adds the real key, counts the spend and stops at the budget."""

import asyncio
import contextlib
import json
import secrets
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

import httpx
from aiohttp import web

from bot.engine.cost import Usage
from bot.engine.login import Login
from bot.logs import redact

MAX_BODY = 64 * 2**20
UPSTREAM_TIMEOUT = httpx.Timeout(600, connect=20)
REQUEST_HEADERS = ("anthropic-", "x-stainless-", "x-claude-", "x-app", "user-agent", "content-type")
REPLY_HEADERS = ("anthropic-ratelimit-", "retry-after", "x-should-retry", "request-id", "content-type")


class Gateway:
    def __init__(
        self, login: Login, http: httpx.AsyncClient, budget: float, on_spend: Callable[[float], None]
    ):
        self.token = f"octo-code-{secrets.token_hex(16)}"
        self.requests: list[Usage] = []
        self.exhausted = False
        self.retry_after: str | None = None
        self.on_activity: Callable[[], None] = lambda: None
        self._login, self._http, self._budget, self._on_spend = login, http, budget, on_spend
        # One request at a time: many at once would all pass the budget check before any was counted.
        self._turn = asyncio.Lock()

    @property
    def spent(self) -> float:
        return sum(usage.usd for usage in self.requests)

    @contextlib.asynccontextmanager
    async def serve(self, socket: Path) -> AsyncIterator[None]:
        app = web.Application(client_max_size=MAX_BODY)
        app.router.add_post("/v1/messages", self._handle)
        app.router.add_post("/v1/messages/count_tokens", self._handle)
        # A reply is read to its end even if the caller hangs up, or hanging up would make calls free.
        runner = web.AppRunner(app, access_log=None, handler_cancellation=False, shutdown_timeout=0.05)
        await runner.setup()
        try:
            await web.UnixSite(runner, socket).start()
            yield
        finally:
            await runner.cleanup()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        if not secrets.compare_digest(request.headers.get("x-api-key", "").encode(), self.token.encode()):
            return _refusal(401, "authentication_error", "this is not the run's token")
        try:
            body = dict(json.loads(await request.read()))
            reaches_out = _reaches_out(body)
        except (ValueError, TypeError, RecursionError):
            return _refusal(400, "invalid_request_error", "the body is not a JSON object")
        if reaches_out:
            return _refusal(403, "permission_error", "the model's server may fetch and run nothing")
        async with self._turn:
            if self.spent >= self._budget:
                self.exhausted = True
                return _refusal(402, "billing_error", "the run's budget is used up")
            try:
                return await self._pass_on(request, body)
            except httpx.HTTPError as error:
                return _refusal(
                    502, "api_error", f"the model can't be reached ({type(error).__name__})", retry=True
                )

    async def _pass_on(self, request: web.Request, body: dict[str, Any]) -> web.StreamResponse:
        headers = {
            name: value for name, value in request.headers.items() if name.lower().startswith(REQUEST_HEADERS)
        }
        async with self._http.stream(
            "POST",
            self._login.base_url + request.path,
            params=dict(request.query),
            # Our own reading of the body, so that the server can't read it differently from our checks.
            content=json.dumps(body).encode(),
            headers=headers | self._login.headers,
            timeout=UPSTREAM_TIMEOUT,
        ) as upstream:
            passed = {
                name: value for name, value in upstream.headers.items() if name.startswith(REPLY_HEADERS)
            }
            if not upstream.is_success:
                self.retry_after = upstream.headers.get("retry-after")
                # Some relays repeat the key in their error.
                said = redact((await upstream.aread()).decode(errors="replace"))
                return web.Response(status=upstream.status_code, body=said.encode(), headers=passed)
            self.requests.append(usage := Usage(str(body.get("model"))))
            if "text/event-stream" not in passed.get("content-type", ""):
                self._count(usage, await upstream.aread())
                return web.Response(body=upstream.content, headers=passed)
            reply, pending = web.StreamResponse(headers=passed), b""
            with contextlib.suppress(ConnectionError):
                await reply.prepare(request)
            # Once the reply has begun, a break can only end it early; the engine then asks again.
            with contextlib.suppress(httpx.HTTPError):
                async for chunk in upstream.aiter_bytes():
                    self.on_activity()
                    *lines, pending = (pending + chunk).split(b"\n")
                    for line in lines:
                        if line.startswith(b"data:"):
                            self._count(usage, line.removeprefix(b"data:"))
                    with contextlib.suppress(ConnectionError):
                        await reply.write(chunk)
            return reply

    def _count(self, usage: Usage, data: bytes) -> None:
        if usage.read(data):
            self._on_spend(self.spent)


def _reaches_out(body: dict[str, Any]) -> bool:
    """Web fetch, remote MCP and images by URL would be a way round the proxy."""
    tools = body.get("tools")
    kinds = [tool.get("type") for tool in tools if isinstance(tool, dict)] if isinstance(tools, list) else []
    return (
        bool(body.get("mcp_servers"))
        or any(kind not in (None, "custom") for kind in kinds)
        or _has_link(body)
    )


def _has_link(value: Any) -> bool:
    match value:
        case {"source": {"type": "url"}}:
            return True
        case dict():
            return any(map(_has_link, value.values()))
    return isinstance(value, list) and any(map(_has_link, value))


def _refusal(status: int, kind: str, message: str, *, retry: bool = False) -> web.Response:
    error = {"type": "error", "error": {"type": kind, "message": f"octo-code gateway: {message}"}}
    return web.json_response(error, status=status, headers={"x-should-retry": str(retry).lower()})
