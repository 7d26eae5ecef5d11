"""Which parts of a change no test notices, found by undoing one at a time."""

import asyncio
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice

from bot.domain.verdict import Finding
from bot.verify.build_cache import BuildCache
from bot.verify.change import Change, Version, compose
from bot.verify.gates import is_lint
from bot.verify.languages.jvm.builds import without_style_checks
from bot.verify.paths import is_code
from bot.verify.policy import Policy
from bot.verify.runners import Status
from bot.verify.trial import Trial, run_in
from bot.workspace.workspace import Workspace

MAX_HUNKS = 100


@dataclass(frozen=True)
class Hunk:
    path: str
    line: int
    undone: str  # the file's text without it


def hunks_of(change: Change) -> Iterator[Hunk]:
    for file in change.code:
        if not (file.new.exists and is_code(file.path)):
            continue
        old, new = (each.text.splitlines(keepends=True) for each in (file.old, file.new))
        for group in SequenceMatcher(None, old, new).get_grouped_opcodes(1):
            (_, old_start, _, start, _), (_, _, old_end, _, end) = group[0], group[-1]
            text = "".join([*new[:start], *old[old_start:old_end], *new[end:]])
            if Version(file.path, text=text).code != file.new.code:
                yield Hunk(file.path, next(each[3] for each in group if each[0] != "equal") + 1, text)


async def untested_hunks(
    workspace: Workspace, change: Change, policy: Policy, head: Trial
) -> list[Finding] | None:
    """List the hunks that no test notices. None for a lone hunk, which the proof has already undone."""
    hunks = await asyncio.to_thread(lambda: list(islice(hunks_of(change), MAX_HUNKS)))
    if not hunks or len(hunks) == len(change.code) == 1 or policy.hunk_seconds <= 0:
        return None
    tried, unseen = 0, []
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(policy.hunk_seconds if head.seconds < policy.hunk_seconds else 0):
            async with workspace.checkout(change.head) as worktree:
                await BuildCache(workspace).lend(worktree)
                # Python takes a file of the same size, written in the same second, for unchanged.
                worktree = without_style_checks(worktree.with_env(PYTHONDONTWRITEBYTECODE="1"))
                for hunk in hunks:
                    commit = await compose(workspace.git, change.head, {hunk.path: hunk.undone})
                    await worktree.git("reset", "-q", "--hard", commit)
                    unseen += [] if _notices(await run_in(worktree, policy), head) else [hunk]
                    tried += 1
    places = [f"{hunk.path}:{hunk.line}" for hunk in unseen]
    notes = [Finding(code="hunks_unnoticed", subjects=places)] if places else []
    if tried < len(hunks):
        notes.append(Finding(code="hunks_untried", facts={"left": len(hunks) - tried, "total": len(hunks)}))
    return notes


def _notices(trial: Trial, head: Trial) -> bool:
    gates = (command for command, run in head.runs.items() if run.status == 0 and not is_lint(command, run))
    tests = (trial.status_of(test) is Status.PASSED for test in head.having(Status.PASSED))
    return not all(map(trial.green, gates)) or not all(tests)
