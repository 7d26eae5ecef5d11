"""Reading Octo's event queue: store, then ack."""

import asyncio
import contextlib
import time

import structlog

from bot.app.catch_up import CatchUp
from bot.domain.chat import Identity
from bot.domain.problems import Stop
from bot.octo import OctoClient, OctoError
from bot.runtime.worker import Worker
from bot.store.inbox import store_events

log = structlog.get_logger()

WAIT_SECONDS = 25
# An old server answers at once, also with nothing.
SHORT_POLL_SECONDS = 0.5
ACK_PAUSE_SECONDS = 0.01
HEARTBEAT_SECONDS = 30
MAX_BACKOFF_SECONDS = 15
# An old server also says "unauthorised" when its database hiccups.
LOGIN_TRIES = 3
COMMANDS = {
    "/help": "What I can do",
    "/status": "Where your tasks stand",
    "/cancel": "Stop a task",
    "/hold": "Make a task wait, and keep its work",
    "/retry": "Go on with a task that stopped",
    "/approve": "Approve a plan that waits",
    "/reject": "Send a plan back, with the reason",
    "/merge": "Merge a verified pull request",
    "/onboard": "Bring a repo to octo-spec",
    "/cost": "Today's spend",
    "/repos": "The repos you can ask about",
    "/doctor": "Check the set-up",
}


class Poller:
    def __init__(self, worker: Worker, octo: OctoClient) -> None:
        self.worker, self.octo = worker, octo
        self.trouble: str | None = "not connected yet"
        self.catch_up = CatchUp(worker, octo)
        self._failures = 0

    async def sign_in(self) -> Identity:
        while True:
            try:
                me = await self.octo.register()
            except OctoError as error:
                if error.unauthorised and self._failures + 1 >= LOGIN_TRIES:
                    raise Stop("octo_refused") from None
                await self._back_off(error)
                continue
            self.worker.save_identity(me)
            log.info("signed in", bot=me.name, uid=me.uid, owner=me.owner)
            return me

    async def run(self) -> None:
        with contextlib.suppress(OctoError):
            await self.octo.set_commands(COMMANDS)
        wait = 0
        while True:
            started = time.monotonic()
            try:
                events = await self.octo.events(wait)
                self.trouble, self._failures, wait = None, 0, WAIT_SECONDS
                self.catch_up.octo_answered()
                with self.worker.db.write() as session:
                    new = store_events(session, events, "queue")
                for event in events:
                    if isinstance(number := event.get("event_id"), int):
                        await self.octo.ack(number)
                        await asyncio.sleep(ACK_PAUSE_SECONDS)
                if not new:
                    await asyncio.sleep(SHORT_POLL_SECONDS - (time.monotonic() - started))
            except OctoError as error:
                wait = 0
                await self._back_off(error)

    async def beat(self) -> None:
        while True:
            with contextlib.suppress(OctoError):
                await self.octo.heartbeat()
            await asyncio.sleep(HEARTBEAT_SECONDS)

    async def _back_off(self, error: OctoError) -> None:
        self.trouble = "token refused" if error.unauthorised else "unreachable"
        self.catch_up.octo_failed()
        log.warning("octo failed", problem=str(error.as_stop()))
        await asyncio.sleep(error.retry_after or min(MAX_BACKOFF_SECONDS, 0.5 * 2 ** min(self._failures, 10)))
        self._failures += 1
