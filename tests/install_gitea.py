"""Installs conda-forge's Gitea into the folder that the argument names."""

import asyncio
import sys
from pathlib import Path

from bot.workspace.conda import Channel
from bot.workspace.known_tools import KnownTool


async def main(prefix):
    channel = Channel(None, prefix.parent / "store/cache")
    packages = await channel.solve(KnownTool("gitea", "gitea", "gitea --version", without="git"), "==1.25.5")
    if not packages:
        sys.exit("conda-forge has no Gitea 1.25.5 for this machine.")
    await channel.install(packages, prefix)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]).resolve()))
