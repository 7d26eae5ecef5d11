"""Which of a red gate's diagnostics a change has added."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

from bot.verify.change import Change
from bot.verify.runners.diagnostics import Diagnostic


def added_diagnostics(
    before: Sequence[Diagnostic], after: Sequence[Diagnostic], change: Change
) -> list[Diagnostic]:
    """Find the new diagnostics. Lines, numbers and order don't count, and an old one excuses only one."""
    places = _Places(change)
    known = Counter(_key(each, places.renamed(each.file)) for each in before)
    added = set()
    # Of several alike, the one on a line that the change wrote is the new one.
    for index, each in sorted(enumerate(after), key=lambda pair: places.is_written(pair[1])):
        known[key := _key(each, each.file)] -= 1
        if known[key] < 0 and not each.warning:
            added.add(index)
    return [after[index] for index in sorted(added)]


def _key(diagnostic: Diagnostic, file: str) -> tuple[str, str, str]:
    message = re.sub(r"\b\d+\b", "0", diagnostic.message).replace("[*] ", "")
    return diagnostic.package, file, message.replace(posixpath.basename(diagnostic.file), "")


class _Places:
    """Finds the change's files by the end of their path, since a tool may have run in a subfolder."""

    def __init__(self, change: Change) -> None:
        self.renames = {
            tail: new.removeprefix(old.removesuffix(tail))
            for old, new in change.renames.items()
            for tail in _tails(old)
        }
        files = defaultdict(list)
        for file in change.files:
            for tail in _tails(file.path):
                files[tail].append(file)

        @cache
        def written(path: str) -> set[int]:
            texts = ((set(file.old.text.splitlines()), file.new.text.splitlines()) for file in files[path])
            return {number for old, new in texts for number, line in enumerate(new, 1) if line not in old}

        self._written = written

    def renamed(self, path: str) -> str:
        return self.renames.get(path, path)

    def is_written(self, diagnostic: Diagnostic) -> bool:
        return diagnostic.line in self._written(diagnostic.file)


def _tails(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
