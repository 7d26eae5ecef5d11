"""`.octospec/manifest.yaml`: the pinned version, the gates and the tools."""

import re
from collections.abc import Mapping

from pydantic import AliasChoices, Field

from bot.config.model import Many
from bot.octospec.documents import ROOT, Keys, parse
from bot.octospec.tree import read_commit
from bot.workspace.git import Git

MANIFESTS = (f"{ROOT}/manifest.yaml", f"{ROOT}/manifest.yml")
VERSION = re.compile(r"(?:^|@)[\s^~=vV]*(\d{1,6})(?:\.(\d{1,6}))?(?:\.(\d{1,6}))?(-[\w.-]+)?(?:\.x)*\Z")


class Verify(Keys, frozen=True):
    gate: Many[str] = Field(default=[])
    tools: Many[str] = Field(default=[])


class Manifest(Keys, frozen=True):
    inherits: str = Field(default="", validation_alias=AliasChoices("inherits", "pin", "version"))
    verify: Verify | None = None

    @property
    def pin(self) -> str:
        """The pinned version, such as `1.2.0`. If none is named, the keys tell: `verify` came with 2.0."""
        return full_version(self.inherits) or ("2.0.0" if self.verify else "1.2.0")

    @property
    def version(self) -> tuple[int, int, int]:
        major, minor, patch = map(int, self.pin.partition("-")[0].split("."))
        return major, minor, patch

    @property
    def gates(self) -> list[str]:
        return self.verify.gate if self.verify else []

    @property
    def tools(self) -> list[str]:
        return self.verify.tools if self.verify else []


def full_version(text: str) -> str | None:
    """Normalise a pin: `1.2.0` for `octo-spec@v1.2`."""
    found = VERSION.search(text.strip())
    return f"{found[1]}.{found[2] or 0}.{found[3] or 0}{found[4] or ''}" if found else None


def manifest_in(files: Mapping[str, bytes]) -> Manifest | None:
    return next((parse(Manifest, files[path], path) for path in MANIFESTS if path in files), None)


async def read_manifest(git: Git, commit: str) -> Manifest | None:
    return manifest_in(await read_commit(git, commit, *MANIFESTS))
