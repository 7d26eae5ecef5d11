"""Narrowing `go test` to some tests, and measuring their lines with Go's own coverage."""

import os
import re
from pathlib import Path

from .focus import KIT, Focus, Lines

REPLACED = ("run", "coverprofile", "coverpkg")
# Flags whose value could be taken for a package.
TAKES_PATH = r"--?(o|exec|outputdir|modfile|overlay|pkgdir|toolexec|trace|\w+profile)"
BLOCK = re.compile(r"^(.+):(\d+)\.\d+,(\d+)\.\d+ \d+ (\d+)$", re.MULTILINE)


class GoFocus:
    def __init__(self, focus: Focus, folder: Path, modules: dict[str, Path]) -> None:
        self.folder, self.modules = folder, modules
        self.tests = {file: names for file, names in focus.tests.items() if file.endswith(".go")}
        self.watched = {name: file for file in focus.watched if (name := self._import_path(file))}
        self.profile = f"{KIT}/reports/{os.urandom(8).hex()}.cover"

    def narrow(self, args: list[str]) -> list[str] | None:
        """The arguments for only the wanted tests. None if this command has none of them."""
        end = args.index("-args") if "-args" in args else len(args)
        flags, patterns = [], []
        for before, arg in zip(["", *args], args[:end], strict=False):
            if before.lstrip("-") in REPLACED or (
                arg.startswith("-") and arg.lstrip("-").partition("=")[0] in REPLACED
            ):
                continue
            if not re.fullmatch(TAKES_PATH, before) and (pattern := self._as_path(arg)):
                patterns.append(pattern)
            else:
                flags.append(arg)
        folders = {str(Path(file).parent) for file in self.tests}
        # Linking each package's test program costs more than running most tests.
        wanted = [each for each in folders if any(_fits(each, it) for it in patterns or [str(self.folder)])]
        if not wanted:
            return None
        names = {name.partition("/")[0] for listed in self.tests.values() for name in listed}
        flags.append(f"-run=^({'|'.join(sorted(names))})$")
        if self.watched:
            packages = {name.rpartition("/")[0] for name in self.watched}
            flags += [f"-coverprofile={self.profile}", f"-coverpkg={','.join(sorted(packages))}"]
        return [*sorted(wanted), *flags, *args[end:]]

    def record_lines(self) -> None:
        if self.watched and os.access(self.profile, os.R_OK):
            lines = Lines()
            for name, first, last, count in BLOCK.findall(Path(self.profile).read_text(errors="replace")):
                if name in self.watched:
                    for line in range(int(first), int(last) + 1) if int(count) else [0]:
                        lines.add(self.watched[name], line)

    def _import_path(self, file: str) -> str | None:
        holding = [name for name, root in self.modules.items() if Path(file).is_relative_to(root)]
        module = max(holding, key=lambda name: len(str(self.modules[name])), default=None)
        if not (module and file.endswith(".go")):
            return None
        return f"{module}/{Path(file).relative_to(self.modules[module])}"

    def _as_path(self, arg: str) -> str | None:
        """The folders that an argument names, if it is a package pattern."""
        if re.match(r"\.\.?(/|$)", arg):
            return os.path.normpath(self.folder / arg)
        module = max((name for name in self.modules if f"{arg}/".startswith(f"{name}/")), key=len, default="")
        return os.path.normpath(f"{self.modules[module]}/{arg[len(module) :]}") if module else None


def _fits(folder: str, pattern: str) -> bool:
    return f"{folder}/".startswith(pattern[:-3]) if pattern.endswith("...") else folder == pattern
