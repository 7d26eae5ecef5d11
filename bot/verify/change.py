"""The files that differ between two commits, what each is for, and commits mixed from the two."""

import asyncio
import bisect
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import PurePosixPath
from typing import Literal

from bot.domain.concurrency import both
from bot.verify import paths
from bot.verify.embedded import tests_in, without_tests
from bot.verify.gate_edits import edited_gates
from bot.verify.languages import language_of
from bot.verify.languages.interface import Definition
from bot.verify.loosening import pair
from bot.verify.outline import Outline, counterparts, outline
from bot.verify.policy import Policy
from bot.verify.suite import Suite, TestCode, TestIndex, read_suite
from bot.verify.syntax import Span, Tokens, code_of, family_of
from bot.workspace.git import Git, GitError
from bot.workspace.setup import is_manifest

Role = Literal["generated", "gate", "test", "docs", "manifest", "source"]
MAX_READ = 2_000_000  # bytes; a larger file is known by its id alone
ABSENT = "000000 " + "0" * 40
IMPORT = re.compile(
    r"""^\s*(?:from|import|\} from|export .* from)\b|(?:require|import|include\w*!)\(|^\s*(?:\w+ )?"\S+"$"""
)
NOBODY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "octo-code"), ("EMAIL", "octo-code@noreply.invalid"))
}


@dataclass(frozen=True)
class Version:
    """A file as one commit has it."""

    path: str
    entry: str = ABSENT  # git's mode and id
    text: str = ""

    @property
    def exists(self) -> bool:
        return not self.entry.startswith("000000")

    @cached_property
    def code(self) -> Tokens:
        """The file's code without comments, layout and embedded tests."""
        return code_of(self.path, without_tests(self.path, self.text))

    @cached_property
    def outline(self) -> Outline:
        return outline(self.path, self.text)

    @cached_property
    def suite(self) -> Suite:
        return read_suite(self.path, self.text)

    def lines_of(self, where: Span) -> range:
        """The numbers of the lines that hold this part of the text, without one that only opens a block."""
        start, end = where
        first, last = (bisect.bisect_left(self._line_ends, at) + 1 for at in (start, end - 1))
        return range(first + (last > first and self.text[start] == "{"), last + 1)

    @cached_property
    def _line_ends(self) -> list[int]:
        return [each.start() for each in re.finditer("\n", self.text)]


@dataclass(frozen=True)
class File:
    path: str
    role: Role
    old: Version
    new: Version

    @cached_property
    def code_changed(self) -> bool:
        # With the same text, it is the mode or a binary's content that changed.
        return self.old.text == self.new.text or self.old.code != self.new.code

    @cached_property
    def tests_changed(self) -> bool:
        if self.role != "source":
            return self.role == "test"
        return tests_in(self.path, self.old.text) != tests_in(self.path, self.new.text)

    @cached_property
    def old_definitions(self) -> dict[str, Definition]:
        """The old version's definitions, under the keys that they have in the new one."""
        return counterparts(self.old.outline, self.new.outline)

    @cached_property
    def changed_lines(self) -> frozenset[int]:
        """The numbers of the head's lines that are new or edited."""
        return frozenset(number + 1 for _, new in self._edits for number in new)

    @property
    def loses_lines(self) -> bool:
        """Whether somewhere more lines of code went than came."""
        return any(sum(map(bool, map(str.strip, old))) > len(new) for old, new in self._edits)

    @cached_property
    def _edits(self) -> list[tuple[list[str], range]]:
        old, new = ([line.rstrip() for line in each.text.split("\n")] for each in (self.old, self.new))
        opcodes = SequenceMatcher(None, old, new).get_opcodes()
        return [(old[a:b], range(c, d)) for tag, a, b, c, d in opcodes if tag != "equal"]

    @property
    def added_text(self) -> str:
        known = set(self.old.text.splitlines())
        return "\n".join(line for line in self.new.text.splitlines() if line not in known)


@dataclass(frozen=True)
class Change:
    base: str
    head: str
    files: list[File]
    gate_edits: list[str] = field(default_factory=list)  # the places that define the gates and differ
    borrowed: list[str] = field(default_factory=list)  # test files that the product has begun to import
    renames: dict[str, str] = field(default_factory=dict)  # each old path with its new one

    def having(self, *roles: Role) -> list[File]:
        return [file for file in self.files if file.role in roles]

    @cached_property
    def code(self) -> list[File]:
        """The product's files in which more than comments and tests changed."""
        return [file for file in self.having("source") if file.code_changed]

    @cached_property
    def test_files(self) -> list[File]:
        return [file for file in self.files if file.tests_changed]

    @cached_property
    def old_tests(self) -> list[TestCode]:
        return [test for file in self._suites for test in file.old.suite.tests]

    @cached_property
    def new_tests(self) -> list[TestCode]:
        return [test for file in self._suites for test in file.new.suite.tests]

    @cached_property
    def old_index(self) -> TestIndex:
        return TestIndex(self.old_tests)

    @cached_property
    def new_index(self) -> TestIndex:
        return TestIndex(self.new_tests)

    @cached_property
    def pairs(self) -> dict[TestCode, TestCode]:
        return pair(self.old_tests, self.new_tests)

    @cached_property
    def own_tests(self) -> list[TestCode]:
        """The tests that the change added or edited."""
        same = {new for old, new in self.pairs.items() if old.text == new.text}
        return [test for test in self.new_tests if test not in same]

    @property
    def _suites(self) -> list[File]:
        return [file for file in self.test_files if file.role == "test" or family_of(file.path) == "rust"]


async def read_change(git: Git, base: str, head: str, policy: Policy) -> Change:
    listing = await git.paths("diff", "--raw", "--no-renames", "--no-abbrev", base, head)
    entries = {path: line[1:].split() for line, path in zip(listing[::2], listing[1::2], strict=True)}
    texts, gate_edits = await both(
        _texts(git, {each for entry in entries.values() for each in entry[2:4]}),
        edited_gates(git, base, head, list(entries), policy.gates),
    )
    files, borrowed = [], []
    for path, (old_mode, new_mode, old_id, new_id, _) in entries.items():
        old = Version(path, f"{old_mode} {old_id}", texts.get(old_id, ""))
        new = Version(path, f"{new_mode} {new_id}", texts.get(new_id, ""))
        role = role_of(path, policy, [place.partition(": ")[0] for place in gate_edits])
        if role == "test" and family_of(path) and await _is_imported(git, head, path):
            role = "source"
            borrowed += [] if await _is_imported(git, base, path) else [path]
        files.append(File(path, role, old, new))
    change = Change(base, head, files, gate_edits, borrowed, await _renames(git, base, head, files))
    # Parsing a large change takes seconds, which the bot's other runs shouldn't wait for.
    await asyncio.to_thread(lambda: (change.own_tests, [file.old_definitions for file in change.code]))
    return change


def role_of(path: str, policy: Policy, gate_files: list[str]) -> Role:
    if paths.is_octospec(path) or path in policy.generated:
        return "generated"
    if paths.is_test(path):
        return "test"
    if is_manifest(path) and not paths.is_docs(path):
        return "manifest"
    if path in gate_files or paths.is_ci(path):
        return "gate"
    return "docs" if paths.is_docs(path) else "source"


async def compose(git: Git, start: str, files: Mapping[str, Version | str]) -> str:
    """Make a commit like `start` with these files instead: as some commit has them, or with this text."""
    if not files:
        return start
    async with replace(git, env=NOBODY).with_index(start) as indexed:
        lines = []
        for path, content in files.items():
            if isinstance(content, str):
                data = content.encode(errors="surrogateescape")
                mode = "100755" if content.startswith("#!") else "100644"
                entry = f"{mode} {await git('hash-object', '-w', '--stdin', stdin=data)}"
            else:
                entry = content.entry
            lines.append(os.fsencode(f"{entry}\t{path}\0"))
        # Sorted, so that removals come first: a file may have made way for a folder.
        await indexed("update-index", "-z", "--index-info", stdin=b"".join(sorted(lines)))
        tree = await indexed("write-tree")
        return await indexed("commit-tree", "-p", start, "-m", "A mix to run the gates on", tree)


async def grep(git: Git, commit: str, *needles: str) -> list[tuple[str, str]]:
    """The path and the text of each line in which one of these words stands."""
    try:
        listing = await git.raw("grep", "-zIFw", "-f", "-", commit, stdin=os.fsencode("\n".join(needles)))
    except GitError:  # also when nothing matches
        return []
    lines = (line.partition("\0") for line in os.fsdecode(listing).split("\n") if line)
    return [(place.partition(":")[2], text) for place, _, text in lines]


async def _renames(git: Git, base: str, head: str, files: list[File]) -> dict[str, str]:
    if all(file.new.exists for file in files):
        return {}
    listing = await git.paths("diff", "--name-status", "--find-renames", "--diff-filter=R", base, head)
    return dict(zip(listing[1::3], listing[2::3], strict=True))


async def _texts(git: Git, ids: set[str]) -> dict[str, str]:
    sizes = await git("cat-file", "--batch-check", stdin="".join(f"{each}\n" for each in ids).encode())
    blobs = (line.split() for line in sizes.splitlines() if " blob " in line)
    wanted = [(name, int(size)) for name, _, size in blobs if int(size) <= MAX_READ]
    data = await git.raw("cat-file", "--batch", stdin="".join(f"{name}\n" for name, _ in wanted).encode())
    texts, position = {}, 0
    for name, size in wanted:
        start = data.index(b"\n", position) + 1
        content, position = data[start : start + size], start + size + 1
        texts[name] = "" if b"\0" in content else content.decode(errors="surrogateescape")
    return texts


async def _is_imported(git: Git, commit: str, path: str) -> bool:
    """Whether the product imports this file, though it lies among the tests."""
    file = PurePosixPath(path)
    if path.endswith("_test.go") or language_of(path):  # the build keeps these from the product
        return False
    module = (
        file.parent if file.suffix == ".go" or file.stem in ("__init__", "index") else file.with_suffix("")
    )
    name = re.escape(module.name)
    shape = rf"\b{re.escape(module.parent.name)}(?:[./]| import .*\b){name}\b"
    if module != file.parent and paths.is_test(file.name):
        shape = rf"(?:/|(?:from|import) (?:[\w.]*\.)?){name}(?:[\"' ]|\.[cm]?[jt]s|$)"
    return any(
        family_of(place) == family_of(path)
        and IMPORT.search(line)
        and re.search(shape, line)
        and not (paths.is_test(place) or paths.is_tooling(place) or paths.is_docs(place))
        for place, line in await grep(git, commit, module.name)
    )
