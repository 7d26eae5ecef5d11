"""What must never be pushed: a secret in any commit, or an edit to a protected path."""

import asyncio
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from bot.domain.secrets import find_secrets
from bot.domain.verdict import Finding
from bot.verify.change import grep
from bot.verify.paths import is_docs, is_lock_file, is_test, matches
from bot.workspace.git import Git, GitError

PIECE, OVERLAP = 2**18, 2**12  # characters


async def find_unsafe(git: Git, base: str, since: str, head: str, protected: list[str]) -> list[Finding]:
    """Find secrets and protected paths in each commit: what a later one takes back is pushed too."""
    findings, touched = [], set()
    for commit in (await git("rev-list", "--reverse", head, f"^{since}", f"^{base}")).split():
        # Of a merge, only what none of its parents had.
        show = ("show", "--format=", "--diff-merges=combined", "--no-ext-diff", "--no-textconv")
        paths, message, patch, binary_paths = await asyncio.gather(
            git.paths(*show, "--name-only", "--no-renames", commit),
            git("log", "-1", "--format=%B", commit),
            git(*show, "--patch", "--unified=0", "--find-renames", commit),
            _binaries(git, commit),
        )
        touched.update(paths)
        if kinds := find_secrets(message):
            findings.append(Finding(code="secret_in_message", facts={"kind": kinds[0], "commit": commit}))
        binaries = [(path, await _printable(git, commit, path)) for path in binary_paths]
        for path, text in await asyncio.to_thread(_suspects, chain(_additions(patch), binaries)):
            known = {line.strip() for _, line in await grep(git, base, *_long_words(text))}
            if kinds := _secrets(
                path, "\n".join(line for line in text.split("\n") if line.strip() not in known)
            ):
                found = Finding(code="secret", facts={"kind": kinds[0], "commit": commit}, subjects=[path])
                findings += [] if found in findings else [found]
    # A bare folder name stands for all that is in it.
    names = [pattern.removeprefix("./").strip("/") for pattern in protected]
    patterns = [*names, *(f"{name}/**" for name in names)]
    if edited := sorted(path for path in touched if matches(path, patterns)):
        findings.append(Finding(code="protected", subjects=edited))
    return findings


async def _binaries(git: Git, commit: str) -> list[str]:
    counts = await git.paths("show", "--format=", "--numstat", "--no-renames", "--diff-filter=d", commit)
    return [line.removeprefix("-\t-\t") for line in counts if line.startswith("-\t-\t")]


async def _printable(git: Git, commit: str, path: str) -> str:
    """The stretches of a binary file that are long enough to hold a secret."""
    try:
        return await git("grep", "-ahoE", "[[:print:]]{16,}", commit, "--", f":(literal){path}")
    except GitError:  # also when there is none
        return ""


def _suspects(additions: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Find the pieces of text that may hold a secret. A search of a whole text would block all threads."""
    pieces = (
        (path, text[start : start + PIECE + OVERLAP])
        for path, text in additions
        for start in range(0, len(text), PIECE)
    )
    return [(path, text) for path, text in pieces if _secrets(path, text)]


def _secrets(path: str, text: str) -> list[str]:
    return find_secrets(text, guess=not (is_test(path) or is_docs(path) or is_lock_file(path)))


def _long_words(text: str) -> list[str]:
    return re.findall(r"\w{16,}", text)[:200] or ["-----BEGIN"]


def _additions(patch: str) -> Iterator[tuple[str, str]]:
    for section in re.split(r"^diff --(?:git|combined) ", patch, flags=re.MULTILINE):
        if header := re.search(r'^\+\+\+ "?b/(.*?)"?\t?\n(@+)', section, re.MULTILINE):
            sign = "+" * (len(header[2]) - 1)  # one for each parent
            lines = section[header.end() :].split("\n")
            yield header[1], "\n".join(line[len(sign) :] for line in lines if line.startswith(sign))
