"""HTTP for the Octo stand-in: the token, both error dialects, long polls and injected faults."""

import time
import uuid
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from aiohttp import web

from tests.servers.octo.api import REFUSALS, ROUTES, Refusal, field
from tests.servers.octo.chat import Chat

FAULTS = ("429", "503", "status0", "lost", "not_found", "mysql_down", "im_down")


@dataclass
class Fault:
    route: str
    how: str
    times: int | None


class OctoServer(Chat):
    def __init__(self, mode="new", threads=True):
        super().__init__(mode)
        self.token = f"bf_{uuid.uuid4().hex}"
        self.url = None
        self.storage_url = None
        self.storage_requests = []
        self.commands = []
        self.calls = []
        self.holding = False
        self.has_threads = threads
        self._faults = []
        self._serving = False

    @asynccontextmanager
    async def serve(self):
        app = web.Application(client_max_size=2 * 1024 * 1024)
        # The stock proxy serves both, the second more slowly.
        for root in ("/api", ""):
            app.router.add_get(f"{root}/v1/common/appconfig", self._settings)
            for route, (method, path, _) in ROUTES.items():
                app.router.add_route(method, f"{root}/v1/bot/{path}", partial(self._handle, route))
        app.router.add_get("/{path:file/preview/.+}", self._stored_file)
        # A killed bot's long poll must end, or it would keep the only hold.
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            self.url = f"http://127.0.0.1:{runner.addresses[0][1]}/api"
            # Files are kept on another port, as they are on another host.
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            self.storage_url = f"http://127.0.0.1:{runner.addresses[1][1]}"
            self._serving = True
            yield self
        finally:
            self._serving = False
            self.notify()
            await runner.cleanup()

    def fail(self, route, how, times=1):
        """Spoil the next calls of a route, or of every route ("*"). `times=None` lasts until `heal`."""
        assert route == "*" or route in ROUTES, f"Choose a route from {list(ROUTES)}, not {route!r}"
        assert how in FAULTS, f"Choose a fault from {FAULTS}, not {how!r}"
        self._faults.append(Fault(route, how, times))
        self.notify()

    def heal(self):
        self._faults.clear()

    async def _settings(self, request):
        """Only this tells that threads are off: the bot's own thread routes work all the same."""
        return web.json_response({"thread_on": int(self.has_threads)})

    async def _stored_file(self, request):
        self.storage_requests.append(request.headers)
        content = self.files.get(quote(request.match_info["path"]))
        if content is None:
            raise web.HTTPNotFound
        return web.Response(body=content)

    async def _handle(self, route, request):
        self.calls.append((route, time.monotonic()))
        try:
            fields = await self._fields(request)
            if route == "events" and self._has_token(request):
                await self._hold(field(fields, "wait", int, default=0))
            return self._answer(route, request, fields)
        except Refusal as refusal:
            return self._refuse(route, refusal.code)
        finally:
            self.notify()

    def _answer(self, route, request, fields):
        how = None
        if fault := self._fault(route):
            how = fault.how
            fault.times = None if fault.times is None else fault.times - 1
        if how == "503":
            page = "<html><body><h1>503 Service Temporarily Unavailable</h1></body></html>"
            return web.Response(status=503, text=page, content_type="text/html")
        if how == "429":
            body = self._error(429, "err.shared.rate.limited", "请求过于频繁") | {"status": 429}
            return web.json_response(body, status=429, headers={"Retry-After": "1"})
        if how == "status0":
            return web.json_response({"status": 0, "msg": "查询失败"})
        if how in ("mysql_down", "im_down"):
            raise Refusal("auth_check_failed" if how == "mysql_down" else "im_token_failed")
        if how == "not_found":
            raise Refusal("message_not_found")
        if not self._has_token(request):
            raise Refusal("auth_failed")
        answer = ROUTES[route][2](self, fields)
        if how == "lost" and request.transport:
            request.transport.abort()
        return web.json_response(answer)

    async def _fields(self, request):
        if request.content_type == "multipart/form-data":
            return dict(await request.post())
        try:
            body = await request.json() if await request.read() else {}
            return {**body, **request.query, **request.match_info}
        except (ValueError, TypeError):
            raise Refusal("request_invalid") from None

    async def _hold(self, wait):
        if self.mode == "old" or self.holding or wait <= 0:
            return
        self.holding = True
        self.notify()
        try:
            with suppress(TimeoutError):
                await self.until(
                    lambda: self.queue or self._fault("events") or not self._serving, min(wait, 30)
                )
        finally:
            self.holding = False

    def _has_token(self, request):
        return request.headers.get("Authorization") == f"Bearer {self.token}"

    def _fault(self, route):
        return next((f for f in self._faults if f.route in (route, "*") and f.times != 0), None)

    def _refuse(self, route, code):
        status, old_text = REFUSALS[code]
        honest = code == "user_not_found" or (code == "auth_failed" and route != "register")
        body = self._error(status, f"err.server.bot_api.{code}", old_text)
        return web.json_response(body, status=status if honest else 400)

    def _error(self, status, code, old_text):
        if self.mode == "old":
            return {"msg": old_text, "status": 400}
        text = code.rpartition(".")[2].replace("_", " ").capitalize() + "."
        return {"msg": text, "status": 400, "error": {"code": code, "message": text, "http_status": status}}
