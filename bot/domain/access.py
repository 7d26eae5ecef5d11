"""Who may ask, approve and operate. Closed until opened."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from bot.config import Config, Repo
from bot.config.model import Audience
from bot.domain.chat import Channel, ForgePlace, bare_uid
from bot.domain.request import Asker


@dataclass(frozen=True)
class Rights:
    config: Config
    owner: str | None = None
    # By group, as Octo last listed them. In one that it has not listed, having written there counts.
    members: Mapping[str, Collection[str]] = field(default_factory=dict)

    @property
    def operators(self) -> list[str]:
        listed = self.config.access.operators if self.config.access else []
        return listed or ([self.owner] if self.owner else [])

    def approvers(self, repo: Repo | None) -> list[str]:
        return list(dict.fromkeys([*(_reviewers(repo) if repo else []), *self.operators]))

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
            or self._within(asker, self.config.access)
            or any(_reviews(asker, repo) for repo in self.config.repos.values())
        )

    def may_use(self, asker: Asker, repo: Repo) -> bool:
        if not self.may_talk(asker) or (asker.on_forge and not may_hear(self.config, asker.place, repo)):
            return False
        if self.is_operator(asker) or _reviews(asker, repo):
            return True
        return all(
            self._within(asker, audience) for audience in (self.config.access, repo.access) if audience
        )

    def may_approve(self, asker: Asker, repo: Repo) -> bool:
        # The webhook's sender can name any user.
        return asker.via != "webhook" and (self.is_operator(asker) or _reviews(asker, repo))

    def repos_for(self, asker: Asker) -> dict[str, Repo]:
        return {name: repo for name, repo in self.config.repos.items() if self.may_use(asker, repo)}

    def _within(self, asker: Asker, audience: Audience) -> bool:
        group = asker.group or ""
        has_left = group in self.members and bare_uid(asker.uid) not in self.members[group]
        return _among(asker.uid, audience.users) or (group in audience.groups and not has_left)


def may_hear(config: Config, target: str, repo: Repo) -> bool:
    """Whether a repo that narrows its access lets its news go to this target."""
    if place := ForgePlace.of(target):
        return config.repos.get(place.repo) == repo
    channel, audience = Channel.from_target(target), repo.access
    if audience is None:
        return True
    if not channel.is_dm:
        return channel.group in audience.groups
    return _among(channel.id, _named_users(config, repo))


def may_mention(config: Config, asker: Asker, repo: Repo) -> bool:
    """Whether a repo may be named in the place where this person asks."""
    return not asker.in_shared_place or may_hear(config, asker.place, repo)


def hidden_from_readers(config: Config, repo: Repo) -> dict[str, Repo]:
    """List the repos that someone who may use this one may not see."""
    readers = repo.access or config.access or Audience()
    return {
        name: other
        for name, other in config.repos.items()
        if other.access
        and not (
            set(readers.groups) <= set(other.access.groups)
            and all(_among(uid, _named_users(config, other)) for uid in (*readers.users, *_reviewers(repo)))
        )
    }


def without_names(text: str, repos: Mapping[str, Repo]) -> str:
    """Remove these repos' names, aliases and links from the text, each with the "and" that joined it."""
    names = [re.escape(each) for name, repo in repos.items() for each in (name, *repo.aliases)]
    links = [re.escape(repo.url.removesuffix(".git")) + r"[!-~]*" for repo in repos.values()]
    if not names:
        return text
    name = rf"(?<![\w-])(?:{'|'.join([*links, *sorted(names, key=len, reverse=True)])})(?![\w-])"
    joint = r" ?(?:,? and\b|[,&+，、和与及]) ?"
    return re.sub(rf"{joint}{name}|{name}{joint}| ?{name}", "", text, flags=re.IGNORECASE | re.ASCII)


def _named_users(config: Config, repo: Repo) -> list[str]:
    listed = repo.access.users if repo.access else []
    return [*listed, *(config.access.operators if config.access else []), *_reviewers(repo)]


def _among(uid: str, uids: list[str]) -> bool:
    return bare_uid(uid) in map(bare_uid, uids)


def _reviewers(repo: Repo) -> list[str]:
    return [reviewer.octo for reviewer in repo.reviewers if reviewer.octo]


def _reviews(asker: Asker, repo: Repo) -> bool:
    return _among(asker.uid, _reviewers(repo))
