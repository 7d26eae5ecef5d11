"""Getting pnpm and Yarn from their makers' npm packages, with the npm client and its registry."""

import asyncio
import contextlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bot.workspace.versions import newest

NPM_SECONDS = 600


class NpmError(Exception):
    """The npm client failed. The message is what it said."""


@dataclass
class Npm:
    env: Mapping[str, str]
    cache: Path

    async def choose(self, packages: Mapping[str, str], spec: str) -> tuple[str, str] | None:
        """The package and the version of the newest release that fits."""
        for package, covered in reversed(list(packages.items())):
            listed = json.loads(await self._run(self.cache, "view", package, "versions", "--json"))
            listed = listed if isinstance(listed, list) else [listed]
            releases = [each for each in listed if re.fullmatch(r"[\d.]+", each)]
            if version := newest(releases, spec if covered == "*" else f"{covered},({spec})"):
                return package, version
        return None

    async def install(self, package: str, version: str, prefix: Path) -> list[Path]:
        """Install a package and return its programs. No install script runs: this is outside the sandbox."""
        await self._run(prefix, "install", "--ignore-scripts", "--no-audit", f"{package}@{version}")
        return list(prefix.glob("node_modules/.bin/*"))

    async def _run(self, prefix: Path, *args: str) -> str:
        prefix.mkdir(parents=True, exist_ok=True)
        process = await asyncio.create_subprocess_exec(
            *("npm", *args, f"--prefix={prefix}", f"--cache={self.cache}", "--fetch-retries=1"),
            cwd=prefix,
            env=self.env,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        try:
            async with asyncio.timeout(NPM_SECONDS):
                output, errors = await process.communicate()
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
        if process.returncode:
            raise NpmError(errors.decode(errors="replace"))
        return output.decode()
