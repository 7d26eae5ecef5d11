"""The operator's package registries, and their logins from the bot's environment."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bot.config import Registry
from bot.domain.problems import Stop


@dataclass(frozen=True)
class RegistryLogin:
    user: str  # empty for a token
    secret: str = field(repr=False)

    @property
    def name(self) -> str:
        """The user name, for protocols that need one even with a token."""
        return self.user or "__token__"

    @property
    def basic(self) -> str:
        return base64.b64encode(f"{self.name}:{self.secret}".encode()).decode()


Logins = Mapping[Registry, RegistryLogin]


def read_logins(registries: Sequence[Registry], environ: Mapping[str, str]) -> dict[Registry, RegistryLogin]:
    """Read the registries' logins from the environment. Each is a token, or `user:password`."""
    logins = {}
    for registry in registries:
        if value := environ.get(registry.login_env or "", "").strip():
            user, colon, password = value.partition(":")
            logins[registry] = RegistryLogin(user, password) if colon else RegistryLogin("", value)
    return logins


def require_logins(registries: Sequence[Registry], logins: Logins) -> None:
    for registry in registries:
        if registry.login_env and registry not in logins:
            raise Stop("tools.login_missing", url=registry.url, variable=registry.login_env)


def secrets_in(logins: Logins) -> list[str]:
    return [form for login in logins.values() for form in (login.secret, login.basic)]
