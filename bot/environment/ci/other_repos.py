"""Leaving out what a CI job does in another repo, such as running the tests of a project that uses this."""

import dataclasses
import itertools
import re
from collections.abc import Sequence

from bot.environment.ci.jobs import Command, Job
from bot.environment.ci.purposes import runs_tests
from bot.environment.files import RepoFiles, is_inside, join

CLONES = re.compile(r"(?:git|hg)(?: -c \S+)* clone |(?:gh|glab) repo clone ")
SOURCE = re.compile(r"(?:.*[/:])([^/:]+?)(?:\.git)?/?")
TAKES_A_VALUE = re.compile(r"-[bcjou]|--(?:branch|config|depth|filter|jobs|origin|reference|revision)")
# A long option may name data for this repo's tests, unless it is one that says where to work.
NAMES_DATA = re.compile(r"--(?!(?:directory|project|project-dir|prefix|cwd|rootdir|manifest-path)$)[\w-]+")


def without_other_repos(job: Job, files: RepoFiles) -> Job | None:
    """The job with only its commands for this repo, or None if all its tests are another repo's."""
    folders = [*job.other_repos, *filter(None, map(_cloned_into, job.commands))]
    own = [command for command in job.commands if not _works_in(folders, command, files)]
    if any(map(runs_tests, job.commands)) and not any(map(runs_tests, own)):
        return None
    return dataclasses.replace(job, commands=own)


def _cloned_into(command: Command) -> str | None:
    if not CLONES.match(" ".join(command.words)):
        return None
    words = command.words[command.words.index("clone") :]
    named = [
        word
        for before, word in itertools.pairwise(words)
        if not (word.startswith("-") or TAKES_A_VALUE.fullmatch(before))
    ]
    if len(named) > 1:
        return join(command.folder, named[1])
    source = SOURCE.fullmatch("".join(named))
    return join(command.folder, source[1]) if source else None


def _works_in(folders: Sequence[str], command: Command, files: RepoFiles) -> bool:
    """Whether the command runs in one of the folders, or names one and nothing of this repo."""
    if any(is_inside(command.folder, folder) for folder in folders):
        return True
    pairs = itertools.pairwise(command.words)
    paths = [join(command.folder, word) for before, word in pairs if not NAMES_DATA.fullmatch(before)]
    return any(is_inside(path, folder) for path in paths for folder in folders) and not any(
        path in files or files.under(path) for path in [join(command.folder, command.words[0]), *paths]
    )
