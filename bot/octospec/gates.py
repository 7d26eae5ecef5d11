"""Which gates judge a change."""

from bot.config import Repo
from bot.octospec.manifest import read_manifest
from bot.problems import Stop
from bot.verify.gates import propose_gates
from bot.workspace.git import Git


async def find_gates(repo: Repo, git: Git, base: str, *, guess: bool) -> list[str]:
    """From the config and the base commit, never from the change. Only a terminal may go by a guess."""
    manifest = await read_manifest(git, base) if repo.octospec else None
    if gates := repo.gates or (manifest.gates if manifest else []):
        return gates
    proposed = await propose_gates(git, base)
    if not (guess and proposed):
        raise Stop("no_gates", proposed=proposed)
    return proposed
