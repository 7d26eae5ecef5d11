"""The outside world as the bot reaches it. Making these writes nothing, so the doctor uses them too."""

import contextlib
import os
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from bot import forges, logs
from bot.config import Config, Repo, Secrets
from bot.engine.login import Login, find_login
from bot.engine.process import Engine
from bot.octo import OctoClient
from bot.problems import Stop
from bot.workspace.sandbox import Sandbox


@dataclass(frozen=True)
class Setting:
    """All that one process is started with."""

    config: Config
    data: Path
    config_path: Path | None = None
    secrets: Secrets = field(default_factory=Secrets)
    login: Login = field(default_factory=lambda: find_login(os.environ))


class Services:
    def __init__(self, setting: Setting, http: httpx.AsyncClient) -> None:
        self.config, self.secrets, self.data, self.http = setting.config, setting.secrets, setting.data, http
        self.config_path = setting.config_path
        self.sandbox = Sandbox(self.config.sandbox, [path for path in (self.data, self.config_path) if path])
        self.engine = Engine(self.config, setting.login, self.sandbox, http)
        token = self.secrets.octo_bot_token
        self.octo = None
        if self.config.octo and token:
            self.octo = OctoClient(self.config.octo.api_url, token.get_secret_value(), http)
        self.forges: dict[str, forges.Forge] = {}
        logs.hide([*self.secrets.values(), setting.login.key or "", setting.login.token or ""])

    def forge(self, repo: Repo) -> forges.Forge:
        # Kept, because a forge holds its caches and an App's short-lived token.
        if repo.url in self.forges:
            return self.forges[repo.url]
        if not (
            repo.forge == "github" or (repo.forge is None and (repo.api_url or forges.is_github(repo.url)))
        ):
            return forges.PlainGit(repo.url)
        if not (login := github_login(self.secrets)):
            raise Stop("forge_login_missing")
        self.forges[repo.url] = forges.GitHub(repo.url, login, self.http, repo.api_url)
        return self.forges[repo.url]


def github_login(secrets: Secrets) -> forges.Token | forges.App | None:
    if secrets.github_app_id and secrets.github_app_private_key:
        return forges.App(secrets.github_app_id, secrets.github_app_private_key.get_secret_value())
    return forges.Token(secrets.github_token.get_secret_value()) if secrets.github_token else None


@contextlib.asynccontextmanager
async def open_services(setting: Setting) -> AsyncIterator[Services]:
    # A proxy from the environment can't reach this machine's loopback.
    direct: dict[str, httpx.AsyncBaseTransport | None] = {"all://127.0.0.1": None, "all://localhost": None}
    async with httpx.AsyncClient(timeout=30, mounts=direct) as http:
        yield Services(setting, http)
