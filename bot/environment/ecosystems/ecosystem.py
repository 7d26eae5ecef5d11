"""What every ecosystem provides."""

import itertools
import re
import shlex
from collections.abc import Sequence
from functools import cached_property

from bot.environment.ci import Command, Job
from bot.environment.files import RepoFiles, is_inside
from bot.environment.model import Project

# A manifest in one of these is a sample or a helper.
NEVER_A_PROJECT = re.compile(
    r"(?:^|/)(?:[._][^/]+|testdata|fixtures?|examples?|samples?|src-tauri|[^/]*\{\{[^/]*)(?:/|$)|^docs?(?:/|$)"
)
# So is one in these, if it lies inside a project of its own kind.
PART_OF_A_PROJECT = re.compile(
    r"(?:^|/)(?:tests?|e2e|demos?|docs?|templates?|bench(?:es|marks?)?|fuzz|playgrounds?)(?:/|$)"
)


class Ecosystem:
    name = "other"
    markers: tuple[str, ...] = ()
    suffixes: tuple[str, ...] = ()
    programs = r"(?!)"  # a pattern for the first word of this ecosystem's commands

    def __init__(self, files: RepoFiles) -> None:
        self.files = files

    @cached_property
    def projects(self) -> list[str]:
        return self.folders()

    def folders(self) -> list[str]:
        """The folder of each of this ecosystem's projects."""
        marked = [each for each in self.files.folders_with(*self.markers) if not NEVER_A_PROJECT.search(each)]
        outer = outermost(marked)
        return [each for each in marked if each in outer or not PART_OF_A_PROJECT.search(each)]

    def describe(self, folder: str, jobs: Sequence[Job]) -> Project:
        """The project with its usual gates. `jobs` are those that test it, with its own commands only."""
        return Project(folder=folder, ecosystem=self.name)

    def is_workspace(self, folder: str) -> bool:
        """Whether the project installs others, which have gates of their own."""
        return False

    def target_of(self, command: Command) -> str:
        """The folder that a command works on, which an option may name."""
        return command.folder

    def adapt(self, command: Command) -> str | None:
        """A command of CI as a gate should run it, or None if it makes no gate."""
        return command.text


def within(folder: str, command: str) -> str:
    """A command that starts in the repo's root and runs in `folder`."""
    if not folder:
        return command
    place = shlex.quote(f"./{folder}" if folder.startswith("-") else folder)
    return f"cd {place} && ({command})" if re.search(r"\|\||;", command) else f"cd {place} && {command}"


def outermost(folders: Sequence[str]) -> list[str]:
    """The folders that lie in no other one of them. They must come sorted from the outside in."""
    kept: list[str] = []
    for folder in folders:
        kept += [] if any(is_inside(folder, other) for other in kept) else [folder]
    return kept


def option(words: Sequence[str], *names: str) -> list[str]:
    """The values that a command gives for an option, as `--name value` or `--name=value`."""
    pairs = itertools.pairwise([*words, ""])
    return [
        word.partition("=")[2] or following for word, following in pairs if word.partition("=")[0] in names
    ]
