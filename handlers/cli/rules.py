"""`octo-code rules`: which octo-spec rules apply to some files."""

import asyncio
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from bot.config import data_dir
from bot.domain.problems import Problem, Stop
from handlers.cli.options import (
    Commands,
    ConfigFile,
    Json,
    choose_config,
    print_json,
    printable,
    show_progress,
)

if TYPE_CHECKING:
    from bot.config import Config
    from bot.octospec import Rule


def rules(
    *files: str, repo: Path = Path(), touches: Commands = None, config: ConfigFile = None, json: Json = False
) -> int:
    """Show the octo-spec rules that apply to a change, in the order that the engine gets them.

    Args:
        files: The files that it changes, from the repo's root or absolute. They need not exist yet.
        repo: The repo's folder, read as it is on disk.
        touches: A tag from the brief's load-bearing list. Repeat it for more.
    """
    from bot.octospec.rules import applying, reason

    folder, tags = repo.expanduser().resolve(), touches or []
    try:
        if not folder.is_dir():
            raise ValueError(f"{repo} is not a folder. Give --repo the root of a checkout.")
        paths = [_from_root(file, folder) for file in files]
    except ValueError as error:
        print(error, file=sys.stderr)
        return 2
    found = applying(_rules_of(folder, config), paths, tags)
    if json:
        print_json({"injected": [{"id": rule.id, "source": rule.source} for rule in found]})
        return 0
    width = max((len(rule.id) for rule in found), default=0)
    for rule in found:
        weight = f"{rule.priority:>3}  {'load-bearing' if rule.load_bearing else '':<12}"
        print(printable(f"{rule.id:<{width}}  {rule.source:<6}  {weight}  {reason(rule, paths, tags)}"))
    if not found:
        print(
            "No rule applies." if paths or tags else "Name the files of the change, or a tag with --touches."
        )
    return 0


def _from_root(file: str, folder: Path) -> str:
    path = Path(os.path.normpath(folder / file))
    # The repo may be reached through a link. Links inside it keep their own name, as in git.
    for parent in reversed(path.parents):
        if parent.resolve() == folder:
            return path.relative_to(parent).as_posix()
    raise ValueError(f"{file} is not a file in {folder}. Name it from the repo's root.")


async def _global_rules(config: "Config", pin: str) -> "list[Rule] | None":
    from bot.octospec import read_global_rules
    from bot.runtime.services import Startup, open_services

    if not (source := config.octospec.source):
        return None
    async with open_services(Startup(config, data_dir())) as services:
        return await read_global_rules(source, pin, services.data / "mirrors", services.logged_in)


def _rules_of(folder: Path, config: Path | None) -> "list[Rule]":
    from bot.octospec import Manifest
    from bot.octospec.manifest import manifest_in
    from bot.octospec.spec import GLOBAL, PLACES, spec_of
    from bot.octospec.tree import read_folder

    files = read_folder(folder, *PLACES)
    manifest = manifest_in(files)
    inherited = None
    if manifest is None:
        show_progress(Problem(code="not_onboarded").text())
    elif not any(path.startswith(f"{GLOBAL}/") for path in files):
        chosen = choose_config(config, optional=True, repo=folder)[0]
        try:
            inherited = asyncio.run(_global_rules(chosen, manifest.pin))
        except Stop as error:
            show_progress(str(error))
        if not isinstance(inherited, list):
            show_progress(
                f"Global rules are left out. Set octospec.source in the config to an octo-spec that has "
                f"version {manifest.pin}, or copy its global/ to {GLOBAL}/."
            )
    return spec_of(manifest or Manifest(), files, inherited or []).rules
