"""Finding the scripts that a check runs. They are part of the check, so the coder's edits don't count."""

import posixpath
import re
from collections.abc import Sequence

from bot.change.contract.terms import Terms
from bot.domain.plan import Plan
from bot.verify.command_files import is_run, run_files
from bot.verify.paths import is_test


def held_back(command: str, edited: Sequence[str], plan: Plan, given: Terms | None) -> list[str]:
    """List the edited files that the check must run as they were on the base."""
    announced = [*plan.files, *(each.what for each in plan.announced if each.reason.strip())]
    for constraint in given.constraints if given else []:
        if listed := re.match(r"(?i)may edit\b:?(.+)", constraint):
            announced += [each.strip(" `").rstrip(".`") for each in listed[1].split(",")]
    free, run = {posixpath.normpath(each.strip()) for each in announced}, run_files(command)
    return [path for path in edited if is_run(path, run) and not (is_test(path) or path in free)]
