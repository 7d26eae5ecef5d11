"""Where a git URL points, however it is spelt."""

import re
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from pydantic import BaseModel

# As in git, a colon before any slash makes a host. A single letter is a Windows drive.
SCP_STYLE = re.compile(r"(?P<host>(?:[^/@]+@)?(?:\[[^/\]]+\]|[^/:@]{2,})):(?!//)(?P<path>.+)")
HOST_ALIASES = {
    "www.github.com": "github.com",
    "ssh.github.com": "github.com",
    "www.gitlab.com": "gitlab.com",
    "altssh.gitlab.com": "gitlab.com",
}
DEFAULT_PORTS = {"https": 443, "http": 80, "ssh": 22, "git": 9418}

Kind = Literal["github", "gitlab", "gitea"]
PUBLIC: dict[str, Kind] = {
    "https://gitlab.com": "gitlab",
    "https://codeberg.org": "gitea",
    "https://gitea.com": "gitea",
}
HOST_NAMES: dict[str, Kind] = {"gitlab": "gitlab", "gitea": "gitea", "forgejo": "gitea"}
REPO_PATH = re.compile(r"(?!\.)[\w.+-]+(?:/(?!\.\.?(?:/|$))[\w.+-]+)+", re.ASCII)


class Address(BaseModel, frozen=True):
    """A repo on a server, without any credential that its URL held."""

    scheme: str
    host: str
    path: str

    @property
    def hostname(self) -> str:
        return re.sub(r":\d+$", "", self.host)

    @property
    def root(self) -> str:
        """The server's web address. An ssh port says nothing about it, and is left out."""
        if self.scheme in ("http", "https"):
            return f"{self.scheme}://{self.host}"
        return f"https://{self.hostname}"


def address(url: str) -> Address | None:
    """Parse a remote's URL. Local paths and malformed URLs give None."""
    url = url.strip()
    if scp := SCP_STYLE.fullmatch(url):
        url = f"ssh://{scp['host']}/{scp['path']}"
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return None
    path = parts.path.strip("/").removesuffix(".git")
    if parts.scheme not in DEFAULT_PORTS or not parts.hostname or not path:
        return None
    host = HOST_ALIASES.get(parts.hostname, parts.hostname)
    if ":" in host:
        host = f"[{host}]"
    if port not in (None, DEFAULT_PORTS[parts.scheme]):
        host = f"{host}:{port}"
    return Address(scheme=parts.scheme, host=host, path=path)


def is_github(url: str) -> bool:
    """Whether GitHub itself hosts the repo. An Enterprise Server can't be told by its URL."""
    found = address(url)
    return found is not None and (found.root == "https://github.com" or found.root.endswith(".ghe.com"))


def public_forge(url: str) -> Kind | None:
    """Name the forge whose own public service hosts the repo."""
    if is_github(url):
        return "github"
    found = address(url)
    return PUBLIC.get(found.root) if found else None


def forge_of(url: str) -> Kind | None:
    """Name the forge that a URL suggests. Anyone can name a host gitlab.*, so this earns it no token."""
    found = address(url)
    return public_forge(url) or (HOST_NAMES.get(re.split("[.:]", found.host)[0]) if found else None)


class Location(NamedTuple):
    root: str
    """The server's web address, with its sub-path as far as the API's address shows one."""
    path: str


def locate_repo(url: str, api_url: str | None, api_path: str) -> Location | None:
    """Tell a repo's path from its server's. `api_path` is how that forge's API addresses end."""
    if (where := address(url)) is None:
        return None
    root, path = where.root, where.path.partition("/-/")[0]
    if api_url and (api := api_url.rstrip("/")).endswith(api_path):
        web = api.removesuffix(api_path)
        below = urlsplit(web).path.strip("/")
        if where.scheme not in ("http", "https"):
            # An ssh remote shows neither the web server's port nor its sub-path.
            root = web
        elif below and path.startswith(f"{below}/"):
            root, path = f"{root}/{below}", path.removeprefix(f"{below}/")
    return Location(root, path) if REPO_PATH.fullmatch(path) else None
