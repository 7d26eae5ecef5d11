"""The rules that every repo inherits, from octo-spec itself at the pinned version."""

from pathlib import Path

from bot.octospec.manifest import full_version
from bot.octospec.rules import Rule
from bot.octospec.spec import rules_in
from bot.octospec.tree import read_commit, read_folder, read_objects
from bot.workspace.git import Git
from bot.workspace.mirror import Logins, Mirror


async def read_global_rules(
    source: str, pin: str, mirrors: Path, logins: Logins | None = None
) -> list[Rule] | None:
    """Read the global rules from a git URL or a folder, or return None if it lacks that version."""
    version = full_version(pin)
    if version is None:
        return None
    folder = Path(source).expanduser()
    if (folder / "VERSION").is_file() and not (folder / ".git").exists():
        files = read_folder(folder, "VERSION", "global")
        return rules_in(files, "global", "global") if _version(files["VERSION"]) == version else None
    mirror = Mirror(mirrors, str(folder.resolve()) if folder.is_dir() else source)
    commit = await _commit_of(mirror.git, version) if await mirror.git.succeeds("rev-parse") else None
    if commit is None:
        await mirror.fetch_with(logins, {})
        commit = await _commit_of(mirror.git, version)
    return rules_in(await read_commit(mirror.git, commit, "global"), "global", "global") if commit else None


async def _commit_of(git: Git, version: str) -> str | None:
    """Find the release's tag, or else the last commit with that version, on the main line if it has one."""
    tags = (f"refs/tags/v{version}", f"refs/tags/{version}")
    main_line = ("--first-parent", "refs/heads/main", "refs/heads/master")
    for revisions in (("--no-walk", *tags), main_line, ("--topo-order", "--all")):
        commits = (await git("rev-list", "--ignore-missing", *revisions)).split()
        for name, content in (await read_objects(git, (f"{each}:VERSION" for each in commits))).items():
            if _version(content) == version:
                return name.partition(":")[0]
    return None


def _version(content: bytes) -> str | None:
    return full_version(content.decode("utf-8-sig", errors="replace"))
