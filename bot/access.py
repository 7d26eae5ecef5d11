"""Who may ask, approve and operate. Closed until opened."""

from dataclasses import dataclass

from bot.config import Config, Repo
from bot.config.model import Audience
from bot.octo import Channel, bare_uid
from bot.runs.request import Asker


@dataclass(frozen=True)
class Rights:
    config: Config
    owner: str | None = None

    @property
    def operators(self) -> list[str]:
        listed = self.config.access.operators if self.config.access else []
        return listed or ([self.owner] if self.owner else [])

    def is_operator(self, asker: Asker) -> bool:
        # Whoever has the terminal has the config and the database too.
        return asker.via == "terminal" or _among(asker.uid, self.operators)

    def may_talk(self, asker: Asker) -> bool:
        if asker.via == "terminal":
            return True
        if self.config.access is None:
            return self.is_operator(asker) and Channel.from_target(asker.place).is_dm
        return (
            self.is_operator(asker)
            or _within(asker, self.config.access)
            or any(_reviews(asker, repo) for repo in self.config.repos.values())
        )

    def may_use(self, asker: Asker, repo: Repo) -> bool:
        if not self.may_talk(asker):
            return False
        if self.is_operator(asker) or _reviews(asker, repo):
            return True
        return all(_within(asker, audience) for audience in (self.config.access, repo.access) if audience)

    def may_approve(self, asker: Asker, repo: Repo) -> bool:
        # The webhook's sender can name any user.
        return asker.via != "webhook" and (self.is_operator(asker) or _reviews(asker, repo))

    def repos_for(self, asker: Asker) -> dict[str, Repo]:
        return {name: repo for name, repo in self.config.repos.items() if self.may_use(asker, repo)}


def may_hear(config: Config, target: str, repo: Repo) -> bool:
    """Whether a repo that narrows its access lets its news go to this target."""
    channel, audience = Channel.from_target(target), repo.access
    if audience is None:
        return True
    if not channel.is_dm:
        return channel.group in audience.groups
    insiders = [*audience.users, *(config.access.operators if config.access else [])]
    return _among(channel.id, insiders + [reviewer.octo for reviewer in repo.reviewers if reviewer.octo])


def _among(uid: str, uids: list[str]) -> bool:
    return bare_uid(uid) in map(bare_uid, uids)


def _within(asker: Asker, audience: Audience) -> bool:
    group = Channel.from_target(asker.came_from or asker.place).group
    return _among(asker.uid, audience.users) or group in audience.groups


def _reviews(asker: Asker, repo: Repo) -> bool:
    return _among(asker.uid, [reviewer.octo for reviewer in repo.reviewers if reviewer.octo])
