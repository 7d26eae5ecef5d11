"""Making a task's commits, and storing them so that any worktree can be rebuilt."""

import asyncio
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from sqlalchemy.orm import Session

from bot.agents.answers import CoderAnswer
from bot.change.authorship import committer_of, signing_options
from bot.config.logs import redact
from bot.forges import sanitize_commit
from bot.runtime.active import ActiveRun
from bot.store.packs import store_pieces
from bot.store.tables import Task, Work
from bot.workspace.git import Git

MAX_SUBJECT = 72
MAX_BODY = 2000
MAX_DIFF = 2**20
SPEC_RECORDS = (".octospec/tasks/", ".octospec/journal/", ".octospec/learnings/", ".octospec/log.md")


@dataclass(frozen=True)
class Commits:
    head: str
    candidate: str | None
    pack: bytes | None  # None: it is large, and stored already under `digest`
    digest: str | None
    diff: str

    @classmethod
    async def of(
        cls, run: ActiveRun, git: Git, base: str, head: str, candidate: str | None = None
    ) -> "Commits":
        wanted = f"{head}\n{candidate or head}\n^{base}\n"
        pack, diff = await asyncio.gather(
            git.raw("pack-objects", "-q", "--revs", "--stdout", stdin=wanted.encode()),
            git("diff", base, candidate or head),
        )
        digest = await store_pieces(run.write, run.task.id, pack)
        return cls(head, candidate, None if digest else pack, digest, diff[:MAX_DIFF])

    def keep(self, session: Session, task: Task) -> None:
        task.head, task.candidate = None if self.head == task.base else self.head, self.candidate
        work = session.get_one(Work, task.id)
        work.commits, work.pack, work.diff = self.pack, self.digest, self.diff


async def commit_tree(run: ActiveRun, tree: str, message: str, *parents: str) -> str:
    committer, (before, after) = committer_of(run), signing_options(run.config.identity.signing_key)
    # With a fixed date the same work is the same commit, and is not verified twice.
    dates = {f"GIT_{who}_DATE": f"@{run.row.created_at:.0f} +0000" for who in ("AUTHOR", "COMMITTER")}
    git = replace((await run.workspace()).git, env=committer.variables | dates)
    text = committer.signed_off(message).encode()
    return await git(*before, "commit-tree", *after, tree, *(f"-p{parent}" for parent in parents), stdin=text)


async def commit_work(run: ActiveRun, tree: str, message: str, parents: list[str]) -> str:
    """Make one commit of all unpushed work, so that nothing a repair took back is ever published."""
    git = (await run.workspace()).git
    if len(parents) == 1 and tree == await git("rev-parse", f"{parents[0]}^{{tree}}"):
        return parents[0]
    return await commit_tree(run, tree, message, *parents)


async def tree_with(git: Git, commit: str, files: Mapping[str, str | bytes]) -> str:
    """The tree of `commit` with these files written over it."""
    async with git.with_index(commit) as indexed:
        entries = b""
        for path, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            blob = await git("hash-object", "-w", "--stdin", stdin=data)
            entries += os.fsencode(f"100644 {blob}\t{path}\0")
        await indexed("update-index", "--replace", "-z", "--index-info", stdin=entries)
        return await indexed("write-tree")


async def changed_lines(git: Git, base: str, head: str) -> dict[str, tuple[int, int]]:
    """Count the added and removed lines of each path. A binary file counts as one line."""
    rows = (row.split("\t", 2) for row in await git.paths("diff", "--numstat", "--no-renames", base, head))
    return {path: (1, 0) if added == "-" else (int(added), int(removed)) for added, removed, path in rows}


def subject_line(run: ActiveRun, answer: CoderAnswer) -> str:
    """Make a Conventional Commit subject of whatever the engine wrote."""
    words = " ".join(sanitize_commit(redact(answer.subject.strip() or run.task.title)).split())
    words = re.sub(r"^\w+(\([^)]*\))?!?: ", "", words).rstrip(".。")
    words = re.sub(r"^[A-Z](?=[a-z]+\b)", lambda first: first[0].lower(), words)
    line = f"{answer.type or run.task.change_type}: {words}"
    return line if len(line) <= MAX_SUBJECT else line[: MAX_SUBJECT - 1].rstrip() + "…"


def message(run: ActiveRun, subject: str, body: str = "") -> str:
    requester = " ".join(sanitize_commit(run.row.request.asker.name).split())
    body = sanitize_commit(redact(body)).strip()[:MAX_BODY]
    return "\n\n".join(filter(None, [subject, body, f"Requested-by: {requester}\n"]))
