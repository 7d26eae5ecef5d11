"""The engine's way to the model. It adds the real key, waits out overloads and keeps to the budget."""

import asyncio
import contextlib
import json
import math
import re
import secrets
import time
from collections.abc import AsyncIterator, Callable, Mapping
from pathlib import Path
from typing import Any

import httpx
from aiohttp import web

from bot.agents.cost import Spend, Usage, total
from bot.agents.login import Login
from bot.agents.prices import Prices, load_price_list
from bot.agents.waiting import pause_after
from bot.config.logs import redact
from bot.config.model import Price
from bot.domain.problems import Problem

MESSAGES = "/v1/messages"
PING = re.compile(rb'"type": ?"ping"')
ABANDONED_SECONDS = 5.0
MAX_BODY = 64 * 2**20
UPSTREAM_TIMEOUT = httpx.Timeout(600, connect=20)
REQUEST_HEADERS = ("anthropic-", "x-stainless-", "x-claude-", "x-app", "user-agent", "content-type")
REPLY_HEADERS = ("anthropic-ratelimit-", "retry-after", "x-should-retry", "request-id", "content-type")


class Gateway:
    def __init__(
        self,
        login: Login,
        http: httpx.AsyncClient,
        budget: float,
        on_spend: Callable[[Spend], None],
        *,
        prices: Mapping[str, Price] | None = None,
        unpriced_tokens: float = math.inf,
    ):
        self.token = f"octo-code-{secrets.token_hex(16)}"
        self.requests: list[Usage] = []
        # Why the latest request was not answered, where the gateway knows better than its caller.
        self.problem: Problem | None = None
        self.on_activity: Callable[[], None] = lambda: None
        # Gets the seconds of each pause, and None once the model answers again.
        self.on_wait: Callable[[float | None], None] = lambda seconds: None
        # False for a caller that would rather hear of an overload at once.
        self.waits = True
        self._login, self._http, self._budget, self._on_spend = login, http, budget, on_spend
        self._prices, self._unpriced_tokens = Prices(login.base_url, prices or {}), unpriced_tokens
        # One request at a time: many at once would all pass the budget check before any was counted.
        self._turn = asyncio.Lock()
        self._finished = Spend()
        self._current: Usage | None = None
        self._unanswered: Usage | None = None
        self._waited = 0.0
        self._last_heard = 0.0

    @property
    def spend(self) -> Spend:
        return total([self._finished, self._current.spend]) if self._current else self._finished

    @contextlib.asynccontextmanager
    async def serve(self, socket: Path) -> AsyncIterator[None]:
        await asyncio.to_thread(load_price_list)
        app = web.Application(client_max_size=MAX_BODY)
        app.router.add_post(MESSAGES, self._handle)
        app.router.add_post(f"{MESSAGES}/count_tokens", self._handle)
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
            self.problem = None
            if self.spend.usd >= self._budget:
                self.problem = Problem(code="over_budget")
            elif self.spend.unpriced_tokens >= self._unpriced_tokens:
                self.problem = Problem(code="model.over_tokens")
            if self.problem:
                return _refusal(402, "billing_error", "the run's budget is used up")
            return await self._unless_stalled(request, body)

    async def _unless_stalled(self, request: web.Request, body: dict[str, Any]) -> web.StreamResponse:
        """Serve a request, and drop it if it stalls.

        A stalled request whose caller has given up on it must not hold up the caller's next try.
        """
        self._last_heard = time.monotonic()
        work = asyncio.create_task(self._until_answered(request, body))
        try:
            while not (await asyncio.wait([work], timeout=ABANDONED_SECONDS / 10))[0]:
                gone = request.transport is None or request.transport.is_closing()
                if gone and time.monotonic() - self._last_heard > ABANDONED_SECONDS:
                    self._count()
                    return _refusal(504, "api_error", "the model's reply stalled")
            return work.result()
        finally:
            work.cancel()
            if self._current:
                self._finished, self._current = self.spend, None
                self._on_spend(self._finished)

    async def _until_answered(self, request: web.Request, body: dict[str, Any]) -> web.StreamResponse:
        while True:
            try:
                reply, unreachable = await self._pass_on(request, body), ""
            except httpx.HTTPError as error:
                # A request that reached the server may be billed although no answer came.
                if not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                    self._count()
                self._unanswered = None
                unreachable = type(error).__name__
                reply = web.json_response(_error("api_error", "the model can't be reached"), status=502)
            if reply.status < 300 or request.path != MESSAGES:
                return reply
            pause = pause_after(reply.status, reply.headers, self._waited) if self.waits else None
            if pause is None:
                self.problem = self._given_up(reply, unreachable)
                # The waiting is done here, and the engine's own tries would multiply it.
                reply.headers["x-should-retry"] = "false"
                return reply
            if self._current:
                self._finished, self._current = self.spend, None
            self._waited += pause
            self.on_wait(pause)
            while pause > 0:
                self.on_activity()
                await asyncio.sleep(min(pause, 1))
                pause -= 1

    def _given_up(self, reply: web.StreamResponse, unreachable: str) -> Problem | None:
        said = (reply.text or "")[:2000] if isinstance(reply, web.Response) else ""
        if unreachable:
            return Problem(code="model_unreachable", facts={"detail": unreachable})
        if reply.status == 401:
            self._login.refuse()
            return Problem(code="login_refused")
        if reply.status == 429:
            return Problem(
                code="usage_limit", facts={"detail": said, "wait": reply.headers.get("retry-after")}
            )
        if reply.status >= 500:
            return Problem(code="model.overloaded", facts={"status": reply.status, "detail": said})
        return None

    async def _pass_on(self, request: web.Request, body: dict[str, Any]) -> web.StreamResponse:
        headers = httpx.Headers(
            {
                name: value
                for name, value in request.headers.items()
                if name.lower().startswith(REQUEST_HEADERS)
            }
        )
        headers.update(self._login.headers)
        # Our own reading of the body, so that the server can't read it differently from our checks.
        content = json.dumps(body).encode()
        usage = Usage(str(body.get("model")), sent=len(content), prices=self._prices)
        self._unanswered = usage if request.path == MESSAGES else None
        async with self._http.stream(
            "POST",
            self._login.base_url + request.path,
            params=dict(request.query),
            content=content,
            headers=headers,
            timeout=UPSTREAM_TIMEOUT,
        ) as upstream:
            passed = {
                name: value for name, value in upstream.headers.items() if name.startswith(REPLY_HEADERS)
            }
            if not upstream.is_success:
                self._unanswered = None
                # Some relays repeat the key in their error.
                said = redact((await upstream.aread()).decode(errors="replace"))
                return web.Response(status=upstream.status_code, body=said.encode(), headers=passed)
            if self._count():
                self._login.accepted = True
                if self._waited:
                    self.on_wait(None)
                self._waited = 0
            if "text/event-stream" not in passed.get("content-type", ""):
                usage.read(await upstream.aread())
                return web.Response(body=upstream.content, headers=passed)
            return await self._relay(request, upstream, web.StreamResponse(headers=passed), usage)

    async def _relay(
        self, request: web.Request, upstream: httpx.Response, reply: web.StreamResponse, usage: Usage
    ) -> web.StreamResponse:
        pending = b""
        with contextlib.suppress(ConnectionError):
            await reply.prepare(request)
        # Once the reply has begun, a break can only end it early; the caller then asks again.
        with contextlib.suppress(httpx.HTTPError):
            async for chunk in upstream.aiter_bytes():
                self.on_activity()
                *lines, pending = (pending + chunk).split(b"\n")
                for data in (line.removeprefix(b"data:") for line in lines if line.startswith(b"data:")):
                    # A stalled stream may still carry pings.
                    if not PING.search(data[:40]):
                        self._last_heard = time.monotonic()
                    if usage.read(data):
                        self._on_spend(self.spend)
                with contextlib.suppress(ConnectionError):
                    await reply.write(chunk)
        return reply

    def _count(self) -> bool:
        """Begin to count the request under way, if it is one that costs money."""
        if usage := self._unanswered:
            self.requests.append(usage)
            self._current, self._unanswered = usage, None
        return usage is not None


def _reaches_out(body: dict[str, Any]) -> bool:
    """Whether a request would have the model's server fetch something, which avoids the proxy."""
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


def _error(kind: str, message: str) -> dict[str, Any]:
    return {"type": "error", "error": {"type": kind, "message": f"octo-code gateway: {message}"}}


def _refusal(status: int, kind: str, message: str) -> web.Response:
    return web.json_response(_error(kind, message), status=status, headers={"x-should-retry": "false"})
