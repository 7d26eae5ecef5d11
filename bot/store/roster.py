"""Who is in the groups that give access. The last lists are stored, to judge by while Octo is down."""

import time

import structlog
from sqlalchemy import select

from bot.config import Config
from bot.domain.chat import bare_uid
from bot.octo import OctoClient, OctoError
from bot.store.database import Database
from bot.store.tables import KeyValue

log = structlog.get_logger()

PREFIX = "members:"


class Roster:
    def __init__(self, db: Database, octo: OctoClient | None, config: Config) -> None:
        self._db, self._octo = db, octo
        audiences = [config.access, *(repo.access for repo in config.repos.values())]
        self.groups = list(dict.fromkeys(group for each in audiences if each for group in each.groups))
        self._asked_at: dict[str, float] = {}
        self._closed: set[str] = set()  # to the bot, which was removed from them
        self.load()

    def load(self) -> None:
        """Read the stored lists, which the leading worker keeps current."""
        with self._db.read() as session:
            marks = session.scalars(select(KeyValue).where(KeyValue.name.startswith(PREFIX)))
            # Names by uid, for each group.
            self.last_seen = {mark.name.removeprefix(PREFIX): mark.facts or {} for mark in marks}

    @property
    def members(self) -> dict[str, dict[str, str]]:
        """Give each group's members. A group that the bot can't look into any more gives nobody access."""
        return self.last_seen | {group: {} for group in self._closed}

    def name_of(self, uid: str) -> str:
        return next((names[uid] for names in self.last_seen.values() if uid in names), uid)

    async def refresh(self, *groups: str | None, older_than: float = 0) -> None:
        for group in groups:
            if not (self._octo and group and group in self.groups):
                continue
            if group in self._asked_at and time.monotonic() - self._asked_at[group] < older_than:
                continue
            try:
                self._keep(group, {bare_uid(each.uid): each.name for each in await self._octo.members(group)})
            except OctoError as error:
                log.warning("members unknown", group=group, error=str(error))
                if not (error.retryable or error.unauthorised):
                    self._closed.add(group)
            self._asked_at[group] = time.monotonic()

    def saw(self, group: str | None, uid: str, name: str) -> None:
        """Note someone who has just written in a group, which Octo lets only members do."""
        if group in self.last_seen and (uid := bare_uid(uid)) not in self.last_seen[group]:
            self._keep(group, self.last_seen[group] | {uid: name})
        self._closed.discard(group or "")

    def _keep(self, group: str, names: dict[str, str]) -> None:
        self._closed.discard(group)
        if names != self.last_seen.get(group):
            self.last_seen[group] = names
            with self._db.write() as session:
                session.merge(KeyValue(name=PREFIX + group, facts=names))
