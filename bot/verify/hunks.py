"""Which parts of a change no test notices, found by undoing one at a time."""

import asyncio
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice

from bot.domain.verdict import Finding
from bot.verify.change import Change, Version
from bot.verify.gates import is_lint
from bot.verify.paths import is_code
from bot.verify.runners import Status
from bot.verify.selection import Selection
from bot.verify.trial import Trial
from bot.verify.variants import Variants

# With only some tests to run, this information may cost no more than this share of the suite's time.
SHARE_OF_SUITE, LEAST_SECONDS = 0.1, 5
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
    change: Change, variants: Variants, head: Trial, only: Selection | None
) -> list[Finding] | None:
    """List the hunks that no test notices. None for a lone hunk, which the proof has already undone."""
    hunks = await asyncio.to_thread(lambda: list(islice(hunks_of(change), MAX_HUNKS)))
    seconds = variants.policy.hunk_seconds
    if not hunks or len(hunks) == len(change.code) == 1 or seconds <= 0:
        return None
    if only:
        seconds = min(seconds, max(LEAST_SECONDS, SHARE_OF_SUITE * head.seconds))
    elif head.seconds > seconds / 2:
        seconds = 0
    tried, unseen = 0, []
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            for hunk in hunks:
                trial = await variants.run({hunk.path: hunk.undone}, only)
                unseen += [] if _notices(trial, head, only) else [hunk]
                tried += 1
    places = [f"{hunk.path}:{hunk.line}" for hunk in unseen]
    notes = [Finding(code="hunks_unnoticed", subjects=places, facts={"own": bool(only)})] if places else []
    if tried < len(hunks):
        notes.append(Finding(code="hunks_untried", facts={"left": len(hunks) - tried, "total": len(hunks)}))
    return notes


def _notices(trial: Trial, head: Trial, only: Selection | None) -> bool:
    passing = (
        [test for test in only.tests if test.status is Status.PASSED] if only else head.having(Status.PASSED)
    )
    # With some tests left out, a runner's exit status may only be about its coverage.
    gates = (
        command
        for command, run in head.runs.items()
        if command in trial.runs
        and run.status == 0
        and not is_lint(command, run)
        and not (only and run.runners)
    )
    return not all(map(trial.green, gates)) or any(
        trial.status_of(test) is not Status.PASSED for test in passing
    )
