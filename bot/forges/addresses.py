"""Where a git URL points, however it is spelt."""

import re
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict

# As in git, a colon before any slash makes a host. A single letter is a Windows drive.
SCP_STYLE = re.compile(r"(?P<host>(?:[^/@]+@)?(?:\[[^/\]]+\]|[^/:@]{2,})):(?!//)(?P<path>.+)")
HOST_ALIASES = {"www.github.com": "github.com", "ssh.github.com": "github.com"}
DEFAULT_PORTS = {"https": 443, "http": 80, "ssh": 22, "git": 9418}


class Address(BaseModel):
    """A repo on a server, without any credential that its URL held."""

    model_config = ConfigDict(frozen=True)

    scheme: str
    host: str
    path: str

    @property
    def root(self) -> str:
        """The server's web address. An ssh port says nothing about it, and is left out."""
        if self.scheme in ("http", "https"):
            return f"{self.scheme}://{self.host}"
        return "https://" + re.sub(r":\d+$", "", self.host)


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
