"""The outside world as the bot reaches it. Making these writes nothing, so the doctor uses them too."""

import contextlib
import os
import ssl
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import truststore

import prompts
from bot import forges
from bot.agents.login import Login, find_login
from bot.agents.process import Engine
from bot.config import Config, Repo, Secrets, logs
from bot.domain.problems import Stop
from bot.octo import OctoClient
from bot.workspace.sandbox import Sandbox

KINDS: dict[str, forges.Kind | None] = {
    "github": "github",
    "gitlab": "gitlab",
    "gitea": "gitea",
    "forgejo": "gitea",
    "git": None,
}
API_VERSIONS: dict[str, forges.Kind] = {"v4": "gitlab", "v1": "gitea"}
LOGINS = {
    "github": ("GitHub", "GITHUB_TOKEN"),
    "gitlab": ("GitLab", "GITLAB_TOKEN"),
    "gitea": ("Gitea/Forgejo", "GITEA_TOKEN"),
}


@dataclass(frozen=True)
class Startup:
    """All that one process is started with."""

    config: Config
    data: Path
    config_path: Path | None = None
    secrets: Secrets = field(default_factory=Secrets)
    login: Login = field(default_factory=lambda: find_login(os.environ))


class Services:
    def __init__(self, startup: Startup, http: httpx.AsyncClient) -> None:
        self.config, self.secrets, self.data, self.http = startup.config, startup.secrets, startup.data, http
        self.config_path, self.caches = startup.config_path, startup.data / "setups"
        self.sandbox = Sandbox.configured(self.config, self.data, self.config_path)
        self.engine = Engine(self.config, startup.login, self.sandbox, http)
        token = self.secrets.octo_bot_token
        self.octo = None
        if self.config.octo and token:
            self.octo = OctoClient(self.config.octo.api_url, token.get_secret_value(), http)
        self.forges: dict[str, forges.Forge] = {}
        logs.hide([*self.secrets.values(), *startup.login.secrets])
        prompts.set_public_url(self.config.listen.public_url)

    def forge(self, repo: Repo) -> forges.Forge:
        # Kept, because a forge holds its caches and an App's short-lived token.
        if repo.url in self.forges:
            return self.forges[repo.url]
        kind, api_url = hosting(repo, self.config)
        if kind is None:
            return forges.PlainGit(repo.url)
        login = forge_login(kind, self.secrets)
        if login is None:
            name, variable = LOGINS[kind]
            raise Stop("forge_login_missing", forge=name, variable=variable)
        if isinstance(login, str):
            client = forges.GitLab if kind == "gitlab" else forges.Gitea
            self.forges[repo.url] = client(repo.url, login, self.http, api_url)
        else:
            self.forges[repo.url] = forges.GitHub(repo.url, login, self.http, api_url)
        return self.forges[repo.url]

    async def logged_in(self, url: str) -> tuple[str, Mapping[str, str]] | None:
        """The HTTP address and git login for a repo that another one names, if a forge login covers it."""
        where = forges.address(url)
        if where is None or where.scheme == "git":
            return None
        if where.scheme == "ssh":
            # An ssh URL shows neither the web server's scheme nor its port.
            listed = (forges.address(each.url) for each in self.config.repos.values() if _kind(each))
            roots = (each.root for each in listed if each and each.hostname == where.hostname)
            root = next(roots, where.root)
            url = url if root == where.root else f"{root}/{where.path}"
        try:
            forge = self.forge(Repo(url=url))
            login = await forge.git_config()
        except (Stop, forges.ForgeError, ValueError):
            return None
        return (forge.url, login) if login else None


def hosting(repo: Repo, config: Config) -> tuple[forges.Kind | None, str | None]:
    """A repo's forge, or None for plain git, and its API's address. This decides where tokens go."""
    where, listed = forges.address(repo.url), config.repos.values()
    if repo.forge == "git" or any(each.url == repo.url for each in listed):
        return _kind(repo), repo.api_url
    for each in listed:
        there = forges.address(each.url)
        if where and there and there.root == where.root and _kind(each):
            return _kind(each), each.api_url
    # A token that serves a listed host was not issued by the public one, and Gitea has no one public host.
    public = forges.public_forge(repo.url)
    return (None if public == "gitea" or public in map(_kind, listed) else public), None


def _kind(repo: Repo) -> forges.Kind | None:
    if repo.forge:
        return KINDS[repo.forge]
    if (kind := forges.forge_of(repo.url)) or not repo.api_url:
        return kind
    return API_VERSIONS.get(repo.api_url.rstrip("/").rpartition("/api/")[2], "github")


def forge_login(kind: forges.Kind, secrets: Secrets) -> forges.Token | forges.App | str | None:
    if kind == "github":
        return github_login(secrets)
    token = secrets.gitlab_token if kind == "gitlab" else secrets.gitea_token
    return token.get_secret_value() if token else None


def github_login(secrets: Secrets) -> forges.Token | forges.App | None:
    if secrets.github_app_id and secrets.github_app_private_key:
        return forges.App(secrets.github_app_id, secrets.github_app_private_key.get_secret_value())
    return forges.Token(secrets.github_token.get_secret_value()) if secrets.github_token else None


@contextlib.asynccontextmanager
async def open_services(startup: Startup) -> AsyncIterator[Services]:
    # A proxy from the environment can't reach this machine's loopback.
    direct: dict[str, httpx.AsyncBaseTransport | None] = {"all://127.0.0.1": None, "all://localhost": None}
    trusted = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    async with httpx.AsyncClient(timeout=30, mounts=direct, verify=trusted) as http:
        yield Services(startup, http)
