"""Finding messages whose events Octo dropped, as it does while its server, Redis or MySQL is down."""

import asyncio
import contextlib
import time

import structlog
from sqlalchemy import delete, select

from bot.domain.chat import Channel, Identity
from bot.octo import OctoClient, OctoError
from bot.runtime.worker import Worker
from bot.store.inbox import first_start, store_events
from bot.store.outbox import is_in_octo
from bot.store.tables import KeyValue, Outgoing

log = structlog.get_logger()

OUTAGE = "octo outage"
# A short outage can pass within one long poll, so history is also read when none was seen.
ROUND_SECONDS = 300
CLOCK_SLACK_SECONDS = 60
# How long an outage that was there before the bot started is taken to have lasted.
UNSEEN_SECONDS = 3600
RECENT_MESSAGES = 1000
PAUSE_SECONDS = 0.1


class CatchUp:
    def __init__(self, worker: Worker, octo: OctoClient) -> None:
        self.worker, self.octo = worker, octo
        self._due, self._down = asyncio.Event(), False
        # Not further back without an outage: after a restore, that would carry out old requests again.
        self._since, self._last_answer = time.time(), time.time() - UNSEEN_SECONDS

    def octo_failed(self) -> None:
        if not self._down:
            with self.worker.db.write() as session:
                if not session.get(KeyValue, OUTAGE):
                    began = max(self._last_answer - CLOCK_SLACK_SECONDS, first_start(session))
                    session.add(KeyValue(name=OUTAGE, at=began))
        self._down = True

    def octo_answered(self) -> None:
        if self._down:
            self._due.set()
        self._down, self._last_answer = False, time.time()

    async def run(self, me: Identity) -> None:
        with self.worker.db.read() as session:
            if session.get(KeyValue, OUTAGE):
                self._due.set()
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(ROUND_SECONDS):
                    await self._due.wait()
            self._due.clear()
            try:
                await self.read_history(me)
            except OctoError as error:
                log.warning("catching up failed", error=str(error))
                await asyncio.sleep(error.retry_after or 2)
                self._due.set()

    async def read_history(self, me: Identity) -> None:
        with self.worker.db.read() as session:
            outage = session.get(KeyValue, OUTAGE)
        began, since = time.time(), min(self._since, outage.at) if outage else self._since
        await self.worker.roster.refresh(*self.worker.roster.groups)
        for channel in self._channels():
            try:
                events = await self.octo.events_since(channel, int(since), me)
            except OctoError as error:
                if error.is_outage:
                    raise
                events = []  # Such as a DM with someone who is no friend.
            if events:
                with self.worker.db.write() as session:
                    store_events(session, events, "queue")
            await asyncio.sleep(PAUSE_SECONDS)
        self._since = max(self._since, began - CLOCK_SLACK_SECONDS)
        if not (self._down or self._due.is_set()):
            with self.worker.db.write() as session:
                session.execute(delete(KeyValue).where(KeyValue.name == OUTAGE))

    def _channels(self) -> list[Channel]:
        """List the groups and people of the config, and wherever the bot has written lately."""
        config, rights = self.worker.config, self.worker.rights
        people = [*rights.operators, *(config.access.users if config.access else [])]
        people += [uid for repo in config.repos.values() for uid in rights.approvers(repo)]
        with self.worker.db.read() as session:
            latest = select(Outgoing.target).order_by(Outgoing.id.desc()).limit(RECENT_MESSAGES)
            recent = list(filter(is_in_octo, session.scalars(latest)))
        targets = [*(f"thread:{each}" for each in self.worker.roster.groups), *recent]
        channels = []
        for target in dict.fromkeys([*targets, *(f"dm:{uid}" for uid in people)]):
            with contextlib.suppress(ValueError):
                channels.append(Channel.from_target(target or ""))
        return channels
