"""The files of one commit that say how it is built, read once so that discovery needs no I/O."""

import contextlib
import hashlib
import json
import posixpath
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from bot.environment.commit_files import CommitFiles
from bot.workspace.git import Git

MAX_FILE_BYTES = 2**20
MAX_FILES = 3000

READ = re.compile(
    r"""(?:^|/)(?:package\.json|pnpm-workspace\.yaml|\.npmrc|\.nvmrc|\.[a-z]+-version|\.tool-versions
    |\.?mise\.toml|pyproject\.toml|requirements\.txt|setup\.(?:py|cfg)|tox\.ini|go\.(?:mod|work)|Cargo\.toml
    |rust-toolchain(?:\.toml)?|pom\.xml|[^/]*\.gradle(?:\.kts)?|gradle-wrapper\.properties
    |(?:GNUm|[Mm])akefile|\.env|[^/]*compose[^/]*\.ya?ml|\.octo-code\.yaml|\.gitlab-ci[^/]*\.ya?ml)$
    |^\.(?:github|gitea|forgejo|gitlab|ci)/.*\.ya?ml$|^ci/.*\.ya?ml$""",
    re.VERBOSE,
)
PYTHON_TEST = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|tests)\.py$")
# With more, a repo is taken to use pytest without looking.
MAX_PYTHON_TESTS = 30
VENDORED = re.compile(r"(?:^|/)(?:node_modules|vendor|third[_-]party|site-packages)/")


@dataclass(frozen=True)
class RepoFiles:
    """A file that is missing, too large or malformed reads as empty."""

    blobs: Mapping[str, str]  # every path, with the id of its content
    texts: Mapping[str, str]

    def __contains__(self, path: str) -> bool:
        return path in self.blobs

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for path in self.blobs:
            paths.setdefault(posixpath.basename(path), []).append(path)
        return paths

    def folders_with(self, *names: str) -> list[str]:
        """The folders that hold a file of one of these names, the outermost first."""
        found = {posixpath.dirname(path) for name in names for path in self._by_name.get(name, [])}
        return sorted(found, key=lambda folder: (folder.count("/") + bool(folder), folder))

    def under(self, folder: str) -> list[str]:
        """The files in a folder and below it, relative to it."""
        start = f"{folder}/" if folder else ""
        return [path.removeprefix(start) for path in self.blobs if path.startswith(start)]

    def nearest(self, folder: str, name: str) -> str | None:
        """The path of the file of this name in `folder` or the closest folder above it."""
        while (path := join(folder, name)) not in self:
            if not folder:
                return None
            folder = posixpath.dirname(folder)
        return path

    def text(self, path: str | None) -> str:
        return self.texts.get(path or "", "")

    def json(self, path: str) -> dict[str, Any]:
        with contextlib.suppress(ValueError, RecursionError):
            return mapping(json.loads(self.text(path)))
        return {}

    def toml(self, path: str | None) -> dict[str, Any]:
        return _parse_toml(self.text(path))

    def yaml(self, path: str) -> dict[str, Any]:
        """Every value stays text, so that version 3.10 is not 3.1."""
        with contextlib.suppress(YAMLError, RecursionError, TypeError):
            return mapping(YAML(typ="base").load(self.text(path)))
        return {}

    def digest(self, paths: list[str]) -> str:
        """A hash that changes when the content of one of these files does."""
        return hashlib.sha256(repr([(path, self.blobs[path]) for path in paths]).encode()).hexdigest()[:16]


async def read_files(git: Git, commit: str) -> RepoFiles:
    files = await CommitFiles.of(git, commit)
    blobs = {path: blob for path, blob in files.blobs.items() if not VENDORED.search(path)}
    small = [path for path, blob in blobs.items() if blob.size <= MAX_FILE_BYTES]
    tests = list(filter(PYTHON_TEST.search, small))
    wanted = sorted(filter(READ.search, small), key=lambda path: path.count("/"))[:MAX_FILES]
    contents = await files.read(wanted + (tests if len(tests) <= MAX_PYTHON_TESTS else []))
    texts = {
        path: data.decode("utf-8-sig", "replace").replace("\r\n", "\n") for path, data in contents.items()
    }
    return RepoFiles({path: blob.id for path, blob in blobs.items()}, texts)


@lru_cache(512)
def _parse_toml(text: str) -> dict[str, Any]:
    with contextlib.suppress(ValueError, RecursionError):
        return tomllib.loads(text)
    return {}


def join(folder: str, *parts: str) -> str:
    """A normal path from the repo's root, which itself is the empty string."""
    path = posixpath.normpath(posixpath.join(folder, *parts))
    return "" if path == "." else path


def is_inside(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def mapping(value: Any, *keys: str) -> dict[str, Any]:
    """The mapping that `keys` lead to in parsed data, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    """A list as it is, and a single value as a list of one."""
    return value if isinstance(value, list) else [value] if value else []


def strings(value: Any) -> list[str]:
    return [each for each in listed(value) if isinstance(each, str)]


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else ""
