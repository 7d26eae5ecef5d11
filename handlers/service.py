"""`octo-code serve` and `worker`: wires the parts together and keeps them running."""

import asyncio
import contextlib
import faulthandler
import gc
import os
import signal
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any

import structlog
from aiohttp import web

from bot.app.scheduler import SCHEDULES, running_here, schedule_runs, watch_disk
from bot.change.actions import keep_acting
from bot.change.follow import Follower
from bot.domain.problems import Stop
from bot.runtime import workflows
from bot.runtime.delivery import Courier
from bot.runtime.forge_delivery import keep_commenting
from bot.runtime.notices import keep_filing
from bot.runtime.presence import SERVER
from bot.runtime.services import Startup, open_services
from bot.runtime.worker import Worker, open_worker
from bot.store import outbox
from bot.store.database import despite_outage, is_outage
from handlers.chat.intake import Intake
from handlers.chat.poller import Poller
from handlers.console.app import mount_console
from handlers.console.session import Offers
from handlers.features import provided
from handlers.metrics import Metrics
from handlers.webhooks.forge import ForgeWebhook
from handlers.webhooks.octo import OctoWebhook

log = structlog.get_logger()
Loop = Callable[[], Awaitable[None]]

RESTART_SECONDS = 3
SHUTDOWN_SECONDS = 8
# Python's default of 5 ms is paid at every query and socket call while a thread is busy.
THREAD_TURN_SECONDS = 0.0005


async def serve(startup: Startup, *, listen: bool = True) -> None:
    faulthandler.enable()  # so that a crash in a native library leaves a trace
    async with open_service(startup, listen=listen) as service:
        await service.run()
        _exit_within(SHUTDOWN_SECONDS)
    log.info("stopped")


@contextlib.asynccontextmanager
async def open_service(
    startup: Startup, *, listen: bool = True, offers: Offers | None = None
) -> AsyncIterator["Service"]:
    """Make a server that is ready to `run`. With no Octo in the config, it works from the console alone."""
    config = startup.config
    # Half of Octo's settings is a mistake, and no wish to do without it.
    if bool(config.octo) != bool(startup.secrets.octo_bot_token):
        raise Stop("octo_unset")
    if not (config.octo or config.has_agent_server or startup.login.headers):
        raise Stop("console.needs_login_or_octo")
    async with open_services(startup) as services, open_worker(services, SERVER) as worker:
        poller = Poller(worker, services.octo) if services.octo else None
        service = Service(worker, poller, Follower(worker))
        async with (
            workflows.launch_server(worker, SCHEDULES),
            service.listening(offers) if listen else contextlib.nullcontext(),
        ):
            # What is loaded by now stays, so the collector needn't walk it during a request.
            gc.freeze()
            gc.set_threshold(10_000)
            sys.setswitchinterval(THREAD_TURN_SECONDS)
            log.info("working", worker=worker.name)
            yield service


def _exit_within(seconds: float) -> None:
    """End the process in time. DBOS waits for ever for a silent database, and leaving early loses nothing."""
    timer = threading.Timer(seconds, os._exit, [0])
    timer.daemon = True
    timer.start()


async def _catch_up_on_schedules() -> None:
    """Run each scheduled job once, since DBOS drops the ticks that came while no server ran."""
    await asyncio.gather(*(workflows.run_job(job.__name__) for job in SCHEDULES))
    await asyncio.Future()


class Service:
    def __init__(self, worker: Worker, poller: Poller | None, follower: Follower) -> None:
        self.worker, self.poller, self.follower = worker, poller, follower
        self.port: int | None = None
        self._leading = False

    async def run(self) -> None:
        """Serve until SIGTERM or SIGINT. Runs under way get time to finish; a second signal ends that."""
        signals, worker = asyncio.Queue[None](), self.worker
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, None)
        async with _running(
            partial(schedule_runs, worker), partial(watch_disk, worker), self._lead
        ) as failure:
            await _first(failure, signals.get())
            worker.draining = True
            log.info("draining")
            await _first(
                failure, signals.get(), self._drained(), asyncio.sleep(worker.config.limits.drain_seconds)
            )

    async def _drained(self) -> None:
        while True:
            # What the engine has done is stored once the database is back, so that is worth the wait too.
            with despite_outage():
                if not (running_here(self.worker) or self._has_mail()):
                    return
            await asyncio.sleep(0.1)

    def _has_mail(self) -> bool:
        with self.worker.db.read() as session:
            return self._leading and outbox.has_unsent(session)

    async def _lead(self) -> None:
        """Become the one worker that talks to Octo and polls the forges, for as long as it leads."""
        worker, poller = self.worker, self.poller
        while not worker.presence.leads(worker.name):
            if poller:
                poller.trouble = "another worker leads"
            worker.load_identity()
            worker.roster.load()
            await asyncio.sleep(worker.beat_seconds)
        loops: tuple[Loop, ...] = (
            *await self._chat_loops(),
            partial(keep_acting, worker),
            partial(keep_commenting, worker),
            self.follower.run,
            _catch_up_on_schedules,
        )
        async with _running(*loops):
            try:
                while leading := worker.presence.leads(worker.name):
                    self._leading = leading
                    await asyncio.sleep(worker.beat_seconds)
            finally:
                self._leading = False

    async def _chat_loops(self) -> list[Loop]:
        worker, poller = self.worker, self.poller
        if not poller:
            return [Intake(worker, None, None).run, partial(keep_filing, worker)]
        me = await poller.sign_in()
        return [
            Intake(worker, poller.octo, me).run,
            Courier(worker, poller.octo, me, partial(worker.presence.leads, worker.name)).run,
            poller.run,
            poller.beat,
            partial(poller.catch_up.run, me),
        ]

    @contextlib.asynccontextmanager
    async def listening(self, offers: Offers | None) -> AsyncIterator[None]:
        worker, listen, app = self.worker, self.worker.config.listen, web.Application()
        app.router.add_get("/healthz", self._health)
        app.router.add_get("/metrics", Metrics(worker.db).handle)
        app.router.add_post("/webhooks/octo", OctoWebhook(worker).handle)
        app.router.add_post("/webhooks/forge", ForgeWebhook(worker, self.follower).handle)
        for path, handle in provided("webhook", "WEBHOOKS"):
            app.router.add_post(path, partial(handle, worker))
        mount_console(app, worker, offers)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, listen.host, listen.port).start()
            except OSError as error:
                raise Stop(
                    "cant_listen", address=f"{listen.host}:{listen.port}", detail=error.strerror
                ) from None
            self.port = runner.addresses[0][1]
            log.info("listening", host=listen.host, port=self.port)
            yield
        finally:
            await runner.cleanup()

    async def _health(self, _: web.Request) -> web.Response:
        """Answer /healthz. An Octo outage is shown but is no failure: a restart wouldn't end it."""
        octo = (self.poller.trouble or "ok") if self.poller else "not configured"
        with despite_outage():
            self.worker.db.ping()
            return web.json_response({"status": "ok", "octo": octo})
        return web.json_response({"status": "the database can't be reached", "octo": octo}, status=503)


@contextlib.asynccontextmanager
async def _running(*loops: Loop) -> AsyncIterator[asyncio.Future[list[None]]]:
    """The loops run for the block. What it yields fails if one of them can't go on."""
    tasks = [asyncio.create_task(_keep_up(loop)) for loop in loops]
    together = asyncio.gather(*tasks)
    try:
        yield together
    finally:
        # A library can swallow a cancel that meets one of its own timeouts, as all do after a freeze.
        while going := [task for task in tasks if task.cancel()]:
            await asyncio.wait(going, timeout=1)
        await asyncio.gather(together, return_exceptions=True)


async def _first(failure: asyncio.Future[list[None]], *others: Awaitable[None]) -> None:
    tasks = [asyncio.ensure_future(each) for each in others]
    either: list[asyncio.Future[Any]] = [failure, *tasks]
    await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
    for task in tasks:
        task.cancel()
    if failure.done():
        failure.result()


async def _keep_up(loop: Loop) -> None:
    """Run a loop, and restart it after a fault such as a full disk. All it knows is in the database."""
    while True:
        try:
            await loop()
        except (Exception, asyncio.CancelledError) as error:
            if (task := asyncio.current_task()) and task.cancelling() and not isinstance(error, Exception):
                raise
            if isinstance(error, Stop) and error.problem.code == "octo_refused":
                raise
            if is_outage(error):
                log.warning("database failed", error=_reason(error))
            else:
                log.exception("restarting a loop")
        await asyncio.sleep(RESTART_SECONDS)


def _reason(outage: BaseException) -> str:
    if isinstance(outage, BaseExceptionGroup):
        return _reason(outage.exceptions[0])
    return str(getattr(outage, "orig", outage))
