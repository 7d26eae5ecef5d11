"""Reading what a team wrote for coding agents from a commit: guides, their imports, rules and skills."""

import hashlib
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from cachetools import LRUCache

from bot.environment import guide_text
from bot.environment.commit_files import CommitFiles
from bot.octospec.rules import matcher
from bot.workspace.git import Git

MAX_IMPORT_DEPTH = 5
MAX_FILE = 2**20
NAMES = ("CLAUDE.md", "AGENTS.md")
AGENT_FOLDER = re.compile(r"(|.*?/)\.(?:claude|agents)(?=/|\Z)")
RULE = re.compile(r"\.claude/rules/.+\.md")
SKILL = re.compile(r"\.(?:claude|agents)/skills/.+/SKILL\.md")
THIRD_PARTY = re.compile(r"(?:\A|/)node_modules/|\Avendor/")


@dataclass(frozen=True)
class Scope:
    """The files that a guide is for: those under a folder, or those of them that match a pattern."""

    folder: str = ""  # empty, or with a closing slash
    patterns: tuple[str, ...] = ()

    def __str__(self) -> str:
        return ", ".join(self.folder + each for each in self.patterns) or self.folder

    def covers(self, paths: Sequence[str]) -> bool:
        inside = [each[len(self.folder) :] for each in paths if f"{each}/".startswith(self.folder)]
        if not self.patterns:
            return bool(inside) or not self.folder
        return any(_matches(pattern, path) for pattern in self.patterns for path in inside)


@dataclass
class Guide:
    path: str  # of the file itself, not of a link to it
    text: str | None  # None: too large, or imported too deep, to be read
    scopes: list[Scope] = field(default_factory=list)

    @property
    def id(self) -> str:
        """A short name that changes with the text."""
        return hashlib.sha256(f"{self.path}\0{self.text}".encode()).hexdigest()[:12]

    @property
    def where(self) -> str:
        """The files that it is for, or "" for all."""
        return "" if Scope() in self.scopes else ", ".join(map(str, self.scopes))


@dataclass(frozen=True)
class Skill:
    path: str
    name: str
    description: str
    scope: Scope


@dataclass(frozen=True)
class Guides:
    commit: str
    guides: Sequence[Guide]  # outer folders first, and imports last
    skills: Sequence[Skill]


@dataclass(frozen=True)
class _Source:
    name: str  # the path that it was found by
    path: str
    scope: Scope


Parsed = dict[str, tuple[dict[str, Any], str]]
# Every role of every run on a base commit asks for the same.
_known = LRUCache[object, Guides](16)


async def read_guides(git: Git, commit: str) -> Guides:
    """All of a commit's, which is given by its hash. A text that several files hold appears once."""
    if (found := _known.get(key := (git.folder, commit))) is None:
        files = await CommitFiles.of(git, commit)
        sources = sorted(_sources(files), key=lambda each: each.scope.folder.count("/"))
        parsed = await _parse(files, sources, {})
        skills = [each for each in sources if each.name.endswith("/SKILL.md")]
        guides = [_with_patterns(each, parsed) for each in sources if not each.name.endswith("/SKILL.md")]
        found = _known[key] = Guides(commit, await _guides(files, guides, parsed), _skills(skills, parsed))
    return found


def _sources(files: CommitFiles) -> Iterator[_Source]:
    """The guides, rules and skills that count because of where they are."""
    places: dict[str, str] = {}
    for path in files.paths:
        if found := AGENT_FOLDER.match(path):
            places[found[0]] = found[1]
        elif (name := posixpath.basename(path)) in NAMES:
            places[path] = path.removesuffix(name)
    for place, folder in places.items():
        for name, path in () if THIRD_PARTY.search(place) else files.files_at(place):
            local = name.removeprefix(folder)
            if local.removeprefix(".claude/") in NAMES or RULE.fullmatch(local) or SKILL.fullmatch(local):
                yield _Source(name, path, Scope(folder))


async def _parse(files: CommitFiles, sources: Sequence[_Source], parsed: Parsed) -> Parsed:
    new = [
        each.path for each in sources if each.path not in parsed and files.blobs[each.path].size <= MAX_FILE
    ]
    return parsed | {path: guide_text.parse(content) for path, content in (await files.read(new)).items()}


def _with_patterns(source: _Source, parsed: Parsed) -> _Source:
    fields = parsed[source.path][0] if source.path in parsed else {}
    return _Source(
        source.name, source.path, Scope(source.scope.folder, guide_text.globs(fields.get("paths")))
    )


async def _guides(files: CommitFiles, level: list[_Source], parsed: Parsed) -> list[Guide]:
    """Follow the imports, with one git call for each level. An import has the scope of its importer."""
    guides: dict[tuple[str, str | None], Guide] = {}
    seen: set[tuple[str, Scope]] = set()
    for depth in range(MAX_IMPORT_DEPTH + 2):
        parsed = await _parse(files, level, parsed) if depth <= MAX_IMPORT_DEPTH else {}
        sources, level = level, []
        for source in sources:
            if (source.path, source.scope) in seen:
                continue
            seen.add((source.path, source.scope))
            text = parsed[source.path][1] if source.path in parsed else None
            imported = list(_imported(files, source, text or ""))
            level += imported
            if text == "" or (text and imported and guide_text.only_imports(text)):
                continue
            guide = guides.setdefault(("" if text else source.path, text), Guide(source.path, text))
            if source.scope not in guide.scopes:
                guide.scopes.append(source.scope)
    return list(guides.values())


def _imported(files: CommitFiles, source: _Source, text: str) -> Iterator[_Source]:
    for target in guide_text.imports(text):
        # A linked guide may be written for either of its two places.
        paths = (files.resolve(f"{posixpath.dirname(each)}/{target}") for each in (source.path, source.name))
        if path := next((each for each in paths if each in files.blobs), None):
            yield _Source(path, path, source.scope)


def _skills(sources: Sequence[_Source], parsed: Parsed) -> list[Skill]:
    skills: dict[tuple[str, str, Scope], Skill] = {}
    for source in sources:
        fields, body = parsed.get(source.path, ({}, ""))
        # The team keeps such a skill, a release for example, for people to start.
        if str(fields.get("disable-model-invocation")).lower() != "true":
            name = _line(fields.get("name")) or source.name.split("/")[-2]
            description = _line(fields.get("description")) or _line(body.partition("\n\n")[0])
            skills.setdefault((name, body, source.scope), Skill(source.path, name, description, source.scope))
    return list(skills.values())


def _line(value: Any) -> str:
    return " ".join(value.split()) if isinstance(value, str) else ""


def _matches(pattern: str, path: str) -> bool:
    """As in `.gitignore`: a bare name matches at any depth, and a folder matches all that is in it."""
    bare = pattern.strip().rstrip("/")
    bare = bare if "/" in bare else f"**/{bare}"
    try:
        return path == pattern or any(matcher(each).match(path) for each in (bare, f"{bare}/**"))
    except ValueError:
        # Better a rule too many than one withheld.
        return True
