"""Installs conda-forge's JDK, Maven and Gradle into the folder that the argument names."""

import asyncio
import sys
from pathlib import Path

from bot.workspace.conda import Channel
from bot.workspace.known_tools import KnownTool

VERSIONS = {"openjdk": "21.*", "maven": "3.9.*", "gradle": "9.*"}


async def main(prefix):
    channel, packages = Channel(None, prefix.parent / "store/cache"), {}
    for name, version in VERSIONS.items():
        solved = await channel.solve(KnownTool(name, name, f"{name} --version", without="openjdk"), version)
        if not solved:
            sys.exit(f"conda-forge has no {name} {version} for this machine.")
        packages = {record.name.normalized: record for record in solved} | packages
    await channel.install(list(packages.values()), prefix)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]).resolve()))
