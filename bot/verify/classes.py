"""Whether a diff is what its class says it is."""

import re

from bot.domain.verdict import ChangeClass, Finding, JudgedAs
from bot.verify.change import Change, File
from bot.verify.loosening import same_expectations
from bot.verify.paths import is_code, is_docs, is_test, is_tooling
from bot.verify.syntax import code_of

VERSION = re.compile(r"""(?i)(version\w*(?: (?:[:&=]|str|string))*) ["'`]v?\d+\.\d+[\w.+-]*["'`]""")
CLASS_OF_TYPE: dict[str, ChangeClass] = {"refactor": "refactor", "perf": "refactor", "chore": "chore"}


def class_of(title: str, paths: list[str]) -> ChangeClass:
    """Give the class that a person's commit or pull request claims, by its files and its title's type."""
    if all(map(is_docs, paths)):
        return "docs"
    if all(is_docs(path) or is_test(path) for path in paths):
        return "tests"
    return CLASS_OF_TYPE.get(re.split(r"\W", title.lower())[0], "behavior")


def misfits(change: Change, change_class: JudgedAs) -> list[Finding]:
    if change_class == "refactor":
        changed = [old.title for old, new in change.pairs.items() if not same_expectations(old, new)]
        return [Finding(code="expectation_changed", subjects=changed)] if changed else []
    if change_class == "docs":
        strays = [file for file in change.files if file.role not in ("generated", "docs") and _edited(file)]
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
    """Whether only the value of a constant that holds the version changed."""
    old, new = (VERSION.sub(r"\1", " ".join(each.code)) for each in (file.old, file.new))
    return old == new


def _edited(file: File) -> bool:
    """Whether more than a file's comments changed. Tests in a source file count."""
    return file.code_changed or code_of(file.path, file.old.text) != code_of(file.path, file.new.text)
