"""Whether a diff is what its class says it is."""

import re

from bot.verify.change import Change, File
from bot.verify.loosening import same_expectations
from bot.verify.paths import is_code, is_tooling
from bot.verify.verdict import ChangeClass, Finding

VERSION = re.compile(r"""["'`]v?\d+\.\d+[\w.+-]*["'`]""")


def misfits(change: Change, change_class: ChangeClass) -> list[Finding]:
    if change_class == "refactor":
        changed = [old.title for old, new in change.pairs.items() if not same_expectations(old, new)]
        return [Finding(code="expectation_changed", subjects=changed)] if changed else []
    if change_class == "docs":
        strays = [
            file for file in change.files if file.role not in ("paperwork", "docs") and file.code_changed
        ]
    elif change_class == "tests":
        # New tests may need a library, or a line in the runner's settings.
        strays = [file for file in change.code if not is_tooling(file.path) and file.path != ".gitignore"]
    elif change_class == "chore":
        strays = [
            file
            for file in change.code
            if is_code(file.path) and not is_tooling(file.path) and not _bumps(file)
        ]
    else:
        return []
    paths = sorted({file.path for file in strays})
    return [Finding(code="misfit", facts={"change_class": change_class}, subjects=paths)] if paths else []


def _bumps(file: File) -> bool:
    """Only the value of a constant that holds the version changed."""
    old, new = file.old.code, file.new.code
    return len(old) == len(new) and all(
        before == after
        or (VERSION.fullmatch(after) and "version" in " ".join(new[max(0, at - 6) : at]).lower())
        for at, (before, after) in enumerate(zip(old, new, strict=True))
    )
