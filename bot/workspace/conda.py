"""Choosing and installing conda packages. Importing this loads rattler, so it is imported late."""

import fnmatch
import json
import re
from collections.abc import Sequence
from pathlib import Path

import rattler
from rattler.exceptions import SolverError

from bot.workspace.known_tools import KnownTool

Packages = list[rattler.RepoDataRecord]
DOWNLOAD_SECONDS = 900


class Channel:
    def __init__(self, mirror: str | None, cache: Path) -> None:
        self._channel, self._cache = rattler.Channel(mirror or "conda-forge"), cache
        # Not the default client, which would send the logins that it finds in the home folder.
        self._client = rattler.Client([rattler.networking.RetryMiddleware(2)], timeout=DOWNLOAD_SECONDS)
        self._gateway = rattler.Gateway(cache / "index", client=self._client)

    async def solve(self, known: KnownTool, spec: str) -> Packages | None:
        """The tool's own package, then all that it needs. None if the channel has no such version."""
        first, *others = names = known.packages.split()
        try:
            solved = await rattler.solve(
                [self._channel],
                [rattler.MatchSpec(f"{first} {spec}"), *others],
                gateway=self._gateway,
                virtual_packages=rattler.VirtualPackage.detect(),
            )
        except SolverError:
            return None
        by_name = {record.name.normalized: record for record in solved}
        for name in names:
            for needed in map(_name_in, by_name[name].depends):
                left_out = any(fnmatch.fnmatch(needed, pattern) for pattern in known.without.split())
                if needed in by_name and needed not in names and not left_out:
                    names.append(needed)
        return [by_name[name] for name in names]

    async def install(self, packages: Packages, prefix: Path) -> None:
        # Link scripts would run outside the sandbox.
        await rattler.install(
            packages,
            prefix,
            cache_dir=self._cache / "packages",
            client=self._client,
            execute_link_scripts=False,
            show_progress=False,
        )


def own_programs(prefix: Path, names: Sequence[str]) -> list[Path]:
    """The programs of these packages. A package that has none stands for its direct dependencies."""
    records = [json.loads(path.read_bytes()) for path in prefix.glob("conda-meta/*.json")]

    def programs(packages: Sequence[str]) -> list[Path]:
        files = (Path(file) for each in records if each["name"] in packages for file in each["files"])
        return [prefix / file for file in files if str(file.parent) in ("bin", "sbin")]

    needed = [_name_in(spec) for each in records if each["name"] in names for spec in each["depends"]]
    return programs(names) or programs(needed)


def _name_in(spec: str) -> str:
    return re.split(r"[ <>=!~\[]", spec)[0]
