"""A repo's manifest and rules, put together from its files."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from pydantic import BaseModel, Field, field_validator, model_validator

from bot.config.model import Many
from bot.octospec.documents import ROOT, Keys, parse, split
from bot.octospec.manifest import MANIFESTS, Manifest, manifest_in
from bot.octospec.okf import is_exempt
from bot.octospec.prose import line
from bot.octospec.rules import DEFAULT_PRIORITY, Rule, Source, check_globs
from bot.octospec.tree import read_commit
from bot.workspace.git import Git

RULES = f"{ROOT}/rules"
GLOBAL = f"{ROOT}/_global"
INDEXES = (f"{RULES}/_index.yaml", f"{RULES}/_index.yml")
PLACES = (*MANIFESTS, RULES, GLOBAL)


class Spec(BaseModel, frozen=True):
    manifest: Manifest
    rules: list[Rule] = []

    @property
    def tags(self) -> list[str]:
        return sorted({tag for rule in self.rules for tag in rule.touches})


class InjectWhen(Keys, frozen=True):
    paths: Many[str] = Field(default=[])
    touches: Many[str] = Field(default=[])

    _check_paths = field_validator("paths")(check_globs)


class RuleHeader(Keys, frozen=True):
    """What a rule's front matter says."""

    id: str = ""
    title: str = ""
    description: str = ""
    summary: str = ""
    priority: int = DEFAULT_PRIORITY
    load_bearing: bool = False
    inject_when: InjectWhen = InjectWhen()


class IndexEntry(RuleHeader, frozen=True):
    id: str = Field(min_length=1)


class Index(Keys, frozen=True):
    rules: list[IndexEntry] = Field(default=[])

    @model_validator(mode="before")
    @classmethod
    def _no_stray_list(cls, data: Any) -> Any:
        """Refuse a list under another key. A typo in `rules` would otherwise turn every rule off."""
        misplaced = isinstance(data, dict) and "rules" not in data
        if misplaced and any(isinstance(value, list) for value in data.values()):
            raise ValueError("list the rules under `rules:`")
        return data


async def read_spec(git: Git, commit: str, global_rules: Sequence[Rule] = ()) -> Spec | None:
    """Read a commit's octo-spec, or return None if the repo is not onboarded."""
    files = await read_commit(git, commit, *PLACES)
    manifest = manifest_in(files)
    return spec_of(manifest, files, global_rules) if manifest else None


def spec_of(manifest: Manifest, files: Mapping[str, bytes], global_rules: Sequence[Rule]) -> Spec:
    index = index_path(files)
    own = _indexed(files, index) if index else rules_in(files, RULES, "repo")
    rules: dict[str, Rule] = {}
    for rule in (*own, *(global_rules or rules_in(files, GLOBAL, "global"))):
        rules.setdefault(rule.id, rule)
    return Spec(manifest=manifest, rules=list(rules.values()))


def index_path(files: Mapping[str, bytes]) -> str | None:
    return next((path for path in INDEXES if path in files), None)


def rules_in(files: Mapping[str, bytes], folder: str, source: Source) -> list[Rule]:
    """Read the rules of a folder that has no index. A file with no front matter is no rule."""
    rules = []
    for path in _rule_files(files, folder):
        front_matter, body = split(files[path])
        if front_matter is not None and PurePosixPath(path).name != "README.md":
            rules.append(_rule(parse(RuleHeader, front_matter, path), body, path, source))
    return rules


def _indexed(files: Mapping[str, bytes], index: str) -> list[Rule]:
    """Read the rules that the index lists. Where it and a rule's file differ, the index wins."""
    by_name = {PurePosixPath(path).stem: path for path in _rule_files(files, RULES)}
    rules = []
    for entry in parse(Index, files[index], index).rules:
        path = by_name.get(entry.id)
        front_matter, body = split(files[path]) if path else (None, "")
        header = parse(RuleHeader, front_matter or "", path or index)
        listed = {key: getattr(entry, key) for key in entry.model_fields_set}
        rules.append(_rule(header.model_copy(update=listed), body, path or index, "repo"))
    return rules


def _rule_files(files: Mapping[str, bytes], folder: str) -> list[str]:
    return [
        path
        for path in sorted(files)
        if path.startswith(f"{folder}/") and path.endswith(".md") and not is_exempt(path)
    ]


def _rule(header: RuleHeader, body: str, path: str, source: Source) -> Rule:
    name = header.id or PurePosixPath(path).stem
    return Rule(
        id=name,
        source=source,
        priority=header.priority,
        load_bearing=header.load_bearing,
        title=line(header.title or name),
        summary=line(header.summary or header.description or header.title or name),
        paths=header.inject_when.paths,
        touches=header.inject_when.touches,
        text=body.strip(),
        path=path if source == "repo" else None,
    )
