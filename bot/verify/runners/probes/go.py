"""The `go test` probe: runs it with -json, and prints what it would have printed without."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from .focus import Focus
from .go_focus import GoFocus
from .report import Report

STATUSES = {"pass": "passed", "fail": "failed", "skip": "skipped"}
RUNS_NOTHING = r"--?(c|n|h|help|(test\.)?list)(=.*)?"
FAIL_FAST = r"--?(test\.)?failfast(=\w+)?"
NOT_BUILT = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")
PROGRESS = re.compile(r"=== (RUN|PAUSE|CONT|NAME) ")
VERDICT = re.compile(r"\s*--- (PASS|FAIL|SKIP): ")


def main(args: list[str]) -> int:
    # -C must be the first flag, before or after the subcommand.
    start = re.match(r"(-C[=\0][^\0]*\0)?test\0(-C[=\0][^\0]*\0)?", "\0".join([*args, ""]))
    if not start or has(args, RUNS_NOTHING) or not (report := Report.claim("go")):
        os.execvp("go", ["go", *args])
    folder = Path((start[1] or start[2] or "")[3:-1]).resolve()
    at = start[0].count("\0")
    flags = [*os.environ.get("GOFLAGS", "").split(), *args]
    ours = ["-json", "-failfast=false", *([] if has(flags, r"--?(test\.)?count(=.*)?") else ["-count=1"])]
    theirs = [arg for arg in args[at:] if not re.fullmatch(FAIL_FAST, arg)]
    raw = has(flags, r"--?json(=true)?")
    run = Run(report, folder, verbose=has(flags, r"--?(test\.)?(v(=true)?|(bench|fuzz)(=.*)?)"))
    focus = Focus.read()
    if narrowing := focus and GoFocus(focus, folder, run.modules):
        if (narrowed := narrowing.narrow(theirs)) is None:
            report.end()
            return 0
        theirs = narrowed
    with subprocess.Popen(["go", *args[:at], *ours, *theirs], stdout=subprocess.PIPE) as go:
        for line in go.stdout or ():
            text = run.read(line.decode(errors="replace"))
            sys.stdout.buffer.write(line if raw else text.encode(errors="replace"))
            sys.stdout.flush()
    if narrowing:
        narrowing.record_lines()
    if not run.packages and go.returncode >= 0:
        report.end()
    return go.returncode


def has(args: list[str], pattern: str) -> bool:
    return any(re.fullmatch(pattern, arg) for arg in args)


class Package:
    def __init__(self) -> None:
        self.statuses: dict[str, str] = {}
        self.running: set[str] = set()
        self.output: list[tuple[str, str]] = []  # test and line; the package's own lines have no test


class Run:
    def __init__(self, report: Report, folder: Path, verbose: bool) -> None:
        self.report, self.verbose = report, verbose
        self.modules = modules_near(folder)
        self.packages: dict[str, Package] = {}  # those that are still running

    def read(self, line: str) -> str:
        """Take in one line of `go test -json`, and return what to print for it."""
        if not line.startswith('{"'):  # before Go 1.24, build failures are plain text
            if broken := NOT_BUILT.match(line):
                self.report.unloaded(broken[1])
            return line
        event = json.loads(line)
        action, test, text = event["Action"], event.get("Test", ""), str(event.get("Output", ""))
        if not event.get("Package"):
            return text
        package = self.packages.setdefault(event["Package"], Package())
        if action == "output":
            package.output.append((test, text))
        elif action == "run" and not test.startswith("Benchmark"):  # a benchmark has no verdict
            package.running.add(test)
        elif action in STATUSES and test:
            package.running.discard(test)
            if package.statuses.get(test) != "failed":  # with -count=2, one failure is enough
                package.statuses[test] = STATUSES[action]
        elif action in STATUSES:
            self.finish(event["Package"], action, self.packages.pop(event["Package"]))
            return "" if self.verbose else summary(package, action)
        return text if self.verbose else ""

    def finish(self, name: str, action: str, package: Package) -> None:
        # A test that panics is reported as failed, and those that ran beside it were only cut short.
        if not any(
            text.startswith("panic: ") and package.statuses.get(test) for test, text in package.output
        ):
            package.statuses.update(dict.fromkeys(package.running, "failed"))
        said: dict[str, list[str]] = {}
        for test, text in package.output:
            if not PROGRESS.match(text) and not VERDICT.match(text):
                said.setdefault(test, []).append(text)
        files = self.files_of(name)
        # Modules in two subfolders may have the same name.
        home = str(self.modules.get(self.module_of(name), ""))
        scope = name if home in ("", os.environ.get("OCTO_CODE_ROOT")) else f"{home}:{name}"
        for test, status in package.statuses.items():
            message = "".join(said.get(test, [])) if status == "failed" else ""
            self.report.test(test, status, files.get(test.partition("/")[0]), message, scope=scope)
        own = said.get("", [])
        if action == "fail" and not package.statuses:
            self.report.unloaded(name)
        ended = action == "skip" or any(text in ("PASS\n", "FAIL\n") or NOT_BUILT.match(text) for text in own)
        if package.running or not ended:
            self.report.cut()

    def module_of(self, package: str) -> str:
        holding = (name for name in self.modules if f"{package}/".startswith(f"{name}/"))
        return max(holding, key=len, default="")

    def files_of(self, package: str) -> dict[str, str]:
        """The file of each test function, which Go's events leave out."""
        module = self.module_of(package)
        paths = (
            sorted((self.modules[module] / f".{package[len(module) :]}").glob("*_test.go")) if module else []
        )
        return {
            name: str(path)
            for path in paths
            if path.is_file()
            for name in re.findall(r"^func (\w+)\(", path.read_text(errors="replace"), re.MULTILINE)
        }


def summary(package: Package, action: str) -> str:
    """Return what `go test` prints without -v: one line for a passing package, or else its failures."""
    if action != "fail":
        return "".join([text for test, text in package.output if not test][-1:])
    return "".join(
        text
        for test, text in package.output
        if package.statuses.get(test, "failed") == "failed" and not PROGRESS.match(text)
    )


def modules_near(folder: Path) -> dict[str, Path]:
    """The folder of each module that holds `folder`, or that shares a go.work with it."""
    roots = [folder, *folder.parents]
    for work in [root / "go.work" for root in roots if os.access(root / "go.work", os.R_OK)]:
        used = re.findall(
            r"^\s*(?:use\s+)?([\w./-]+)\s*(?://.*)?$", work.read_text(errors="replace"), re.MULTILINE
        )
        roots += [work.parent / path for path in used]
    return {
        name: root
        for root in roots
        if os.access(root / "go.mod", os.R_OK)
        for name in re.findall(
            r'^module\s+"?([^\s"]+)', (root / "go.mod").read_text(errors="replace"), re.MULTILINE
        )
    }
