"""Host-side git. It is always told its git folder, so it never discovers one that the engine wrote."""

import asyncio
import contextlib
import os
import re
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from cachetools import LRUCache

from bot.config.logs import redact
from bot.workspace.scratch import scratch_folder

TIMEOUT_SECONDS = 900
ALWAYS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.quotePath": "false",
    "init.defaultRefFormat": "files",  # the bot writes HEAD files itself
    "checkout.workers": "0",  # one for each core
    # Runs borrow the mirror's objects, so none may be pruned under them.
    "gc.auto": "0",
    "maintenance.auto": "false",
}
# Set inside a git hook, and they would point us at a person's checkout.
REPO_VARIABLES = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"}
HASH = re.compile(r"[0-9a-f]{40,64}")

# A run asks the same of its base commit in step after step.
_answers = LRUCache[object, bytes](16 * 2**20, getsizeof=lambda answer: len(answer) + 500)


class GitError(Exception):
    pass


@dataclass(frozen=True)
class Git:
    folder: Path | None = None
    tree: Path | None = None
    # Only calls to a remote see the operator's own git config, ssh agent and credential helpers.
    login: Mapping[str, str] | None = None
    env: Mapping[str, str] = field(default_factory=dict)

    def online(self, login: Mapping[str, str]) -> "Git":
        return replace(self, login=login)

    async def __call__(self, *args: str | Path, stdin: bytes = b"") -> str:
        return (await self.raw(*args, stdin=stdin)).decode(errors="replace").strip()

    async def paths(self, command: str, *args: str) -> list[str]:
        return [os.fsdecode(path) for path in (await self.raw(command, "-z", *args)).split(b"\0") if path]

    async def succeeds(self, *args: str) -> bool:
        try:
            await self.raw(*args)
        except GitError:
            return False
        return True

    async def has(self, commit: str) -> bool:
        """Whether the repo holds this commit. One that was made here lately is found with no process."""
        is_loose = self.folder and (self.folder / "objects" / commit[:2] / commit[2:]).is_file()
        return bool(is_loose) or await self.succeeds("cat-file", "-e", commit)

    async def read(self, commit: str, path: str) -> bytes | None:
        """A file of a commit. Links are followed inside the commit only."""
        if "\n" in path:
            return None
        reply = await self.raw(
            "cat-file", "--batch", "--follow-symlinks", stdin=os.fsencode(f"{commit}:{path}\n")
        )
        header, _, content = reply.partition(b"\n")
        return content[:-1] if header.split()[1:2] == [b"blob"] else None

    async def read_text(self, commit: str, path: str) -> str | None:
        content = await self.read(commit, path)
        return None if content is None else content.decode("utf-8-sig", errors="replace")

    async def files(self, commit: str) -> list[str]:
        return await self.paths("ls-tree", "-r", "--name-only", commit)

    async def changed(self, base: str, head: str) -> list[str]:
        return [] if base == head else await self.paths("diff", "--name-only", "--no-renames", base, head)

    @contextlib.asynccontextmanager
    async def with_index(self, commit: str) -> AsyncIterator["Git"]:
        """Give this repo with a throwaway index of `commit`, to make a tree without a checkout."""
        with scratch_folder() as folder:
            git = replace(self, env={**self.env, "GIT_INDEX_FILE": f"{folder}/index"})
            await git("read-tree", commit)
            yield git

    async def raw(self, *args: str | Path, stdin: bytes = b"") -> bytes:
        if self.tree or self.env or not _reads_objects(args, stdin):
            return await self._run(args, stdin)
        key = (self.folder, args, stdin)
        if (answer := _answers.get(key)) is None:
            answer = await self._run(args, stdin)
            with contextlib.suppress(ValueError):  # too large to keep
                _answers[key] = answer
        return answer

    async def _run(self, args: Sequence[str | Path], stdin: bytes) -> bytes:
        where = [f"--git-dir={self.folder}"] if self.folder else []
        where += [f"--work-tree={self.tree}"] if self.tree else []
        process = await asyncio.create_subprocess_exec(
            *("git", *where, *args),
            cwd=self.tree or "/",
            env=self._environment(),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                out, errors = await process.communicate(stdin)
        except TimeoutError:
            raise GitError(f"git {args[0]} gave no answer in {TIMEOUT_SECONDS} s") from None
        finally:
            if process.returncode is None:
                # Not SIGKILL: git removes its lock files on this one.
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGTERM)
                await process.wait()
        if process.returncode:
            said = (errors or out).decode(errors="replace").strip()
            raise GitError(redact(said)[-600:] or f"git {args[0]} failed")
        return out

    def _environment(self) -> dict[str, str]:
        if self.login is None:
            env = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        else:
            env = {name: value for name, value in os.environ.items() if name not in REPO_VARIABLES}
        settings = {**ALWAYS, **(self.login or {})}
        first = int(env.get("GIT_CONFIG_COUNT") or 0)
        for index, (key, value) in enumerate(settings.items(), first):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        count = str(first + len(settings))
        return {**env, "GIT_CONFIG_COUNT": count, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C", **self.env}


def _reads_objects(args: Sequence[str | Path], stdin: bytes) -> bool:
    """Whether the answer depends only on objects that are named by their hash, and so never changes."""
    if args[0] == "cat-file":
        return "--batch" in args and all(HASH.match(line) for line in stdin.decode("latin-1").splitlines())
    hashes = sum(HASH.fullmatch(str(arg)) is not None for arg in args)
    return hashes == {"ls-tree": 1, "show": 1, "diff": 2}.get(str(args[0]))
