"""`octo-code serve`: wires the parts together and keeps them running."""

import asyncio
import contextlib
import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial

import structlog
from aiohttp import web
from sqlalchemy import select

from bot.flows import durable
from bot.flows.dispatch import dispatch
from bot.flows.follow import Follower
from bot.octo import Identity
from bot.problems import Stop
from bot.runs.delivery import Courier
from bot.runs.tables import Mark
from bot.services import Setting, open_services
from bot.steps.multica.recall import keep_recalling
from bot.worker import SERVER, Worker, open_worker
from handlers.chat.intake import Intake
from handlers.chat.poller import Poller
from handlers.webhooks.forge import ForgeWebhook
from handlers.webhooks.multica import MulticaWebhook
from handlers.webhooks.octo import OctoWebhook

log = structlog.get_logger()

RESTART_SECONDS = 3


async def serve(setting: Setting) -> None:
    """Until SIGTERM or SIGINT. Runs under way are interrupted, and go on at the next start."""
    main = asyncio.current_task()
    assert main
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, main.cancel)
    async with open_services(setting) as services:
        if not services.octo:
            raise Stop("octo_unset")
        with open_worker(services, SERVER) as worker, contextlib.suppress(asyncio.CancelledError):
            poller = Poller(worker, services.octo)
            follower = Follower(worker)
            async with _listen(worker, poller, follower), durable.launch(worker, worker.db.path):
                await _work(worker, poller, follower)
    log.info("stopped")


async def _work(worker: Worker, poller: Poller, follower: Follower) -> None:
    def chat(me: Identity) -> list[Callable[[], Awaitable[None]]]:
        return [
            Intake(worker, poller.octo, me).run,
            Courier(worker.db, poller.octo, me).run,
            poller.run,
            poller.beat,
        ]

    own = (partial(dispatch, worker), follower.run, partial(keep_recalling, worker))
    loops = [asyncio.create_task(_keep_up(loop)) for loop in own]
    try:
        loops += [asyncio.create_task(_keep_up(loop)) for loop in chat(await poller.sign_in())]
        await asyncio.gather(*loops)
    finally:
        for task in loops:
            task.cancel()
        await asyncio.wait(loops)


async def _keep_up(loop: Callable[[], Awaitable[None]]) -> None:
    """All that a loop knows is in the database, so after a fault such as a full disk it just starts again."""
    while True:
        try:
            await loop()
        except Exception:
            log.exception("restarting a loop")
            await asyncio.sleep(RESTART_SECONDS)


@contextlib.asynccontextmanager
async def _listen(worker: Worker, poller: Poller, follower: Follower) -> AsyncIterator[None]:
    async def health(_: web.Request) -> web.Response:
        """An Octo outage is shown but is no failure: restarting the bot wouldn't end it."""
        with worker.db.read() as session:
            session.scalar(select(Mark.name).limit(1))
        return web.json_response({"status": "ok", "octo": poller.trouble or "ok"})

    app = web.Application()
    app.add_routes([web.get("/healthz", health), web.post("/webhooks/octo", OctoWebhook(worker).handle)])
    app.router.add_post("/webhooks/forge", ForgeWebhook(worker, follower).handle)
    app.router.add_post("/webhooks/multica", MulticaWebhook(worker).handle)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
    await runner.setup()
    listen = worker.config.listen
    try:
        try:
            await web.TCPSite(runner, listen.host, listen.port).start()
        except OSError as error:
            raise Stop("cant_listen", address=f"{listen.host}:{listen.port}", detail=error.strerror) from None
        log.info("listening", host=listen.host, port=runner.addresses[0][1])
        yield
    finally:
        await runner.cleanup()
