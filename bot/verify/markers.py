"""Tests that fail on the base only for a marker, such as a version number, and never exercise the change."""

import asyncio
import re
from collections import Counter
from collections.abc import Sequence

from bot.verify.change import IMPORT, Change, grep
from bot.verify.emptying import without_function_changes
from bot.verify.paths import is_docs, is_octospec, is_test
from bot.verify.runners import Status
from bot.verify.selection import Selection
from bot.verify.syntax import words
from bot.verify.trial import Trial
from bot.verify.trial_pool import TrialPool

DOCSTRINGS = {"__doc__", "getdoc", "__annotations__", "get_type_hints"}


async def rest_on_markers(change: Change, trials: TrialPool, head: Trial, proving: Sequence[str]) -> bool:
    """Whether the proving tests still pass when every changed function does what it did before.

    That takes a trial, so it is tried only if each of them looks at a docstring or at a value that the
    product doesn't use.
    """
    results = [test for test in head.having(Status.PASSED) if test.name in proving]
    tests = [change.new_index.code_for(result) for result in results]
    values, functions = _changed(change, "value"), _changed(change, "function")
    if not (results and functions) or not all(
        test and words(test.code) & (values | DOCSTRINGS) for test in tests
    ):
        return False
    if values and await _is_any_used(change, trials, values):
        return False
    for files in await asyncio.to_thread(list, without_function_changes(change)):
        trial = await trials.run(files, like=head, only=Selection.of(head, results))
        statuses = {trial.status_of(result) for result in results}
        if None not in statuses:
            return statuses == {Status.PASSED}
    return False


def _changed(change: Change, kind: str) -> set[str]:
    return {
        new.name
        for file in change.code
        for key, new in file.new.outline.definitions.items()
        if new.kind == kind
        and (key not in file.old_definitions or file.old_definitions[key].code != new.code)
    }


async def _is_any_used(change: Change, trials: TrialPool, names: set[str]) -> bool:
    """Whether the product reads one of these values, so that changing it may be the fix itself."""
    if not (names := {name for name in names if not re.search(r"version|^__all__$", name, re.IGNORECASE)}):
        return False
    uses = Counter(token for file in change.code for token in file.new.code if token in names)
    changed = {file.path for file in change.code}
    for path, line in await grep(trials.workspace.git, change.head, *names):
        if not (
            path in changed or is_test(path) or is_docs(path) or is_octospec(path) or IMPORT.search(line)
        ):
            return True
    return any(uses[name] != 1 for name in names)
