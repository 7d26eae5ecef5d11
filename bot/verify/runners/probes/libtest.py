"""Runs one Rust test program for cargo, and reports from the log file that it can be told to keep."""

import mmap
import os
import re
import subprocess
import sys
from pathlib import Path

from . import rust_lines
from .focus import Focus
from .report import Report

LOGGED = re.compile(
    r"^(ok|failed|ignored)(?:: (.*?))? ([\w:#]+)\n(?=(?:ok|failed|ignored)[: ]|\Z)", re.M | re.S
)
FAILURE = re.compile(r"^---- (\S+) stdout ----\n(.*?)(?=^---- |^failures:$)", re.MULTILINE | re.DOTALL)
STATUSES = {"ok": "passed", "failed": "failed", "ignored": "skipped"}


def main(args: list[str]) -> int:
    folder, program, *options = args
    sources = sources_of(Path(program))
    if not sources or not is_libtest(Path(program)) or any(each.startswith("--logfile") for each in options):
        os.execv(program, [program, *options])
    report = Report("cargo", folder)
    if focus := Focus.read():
        if not (names := [name for source in sources for name in focus.tests.get(source, [])]):
            report.end()
            return 0
        options = [*(option for option in options if option != "--exact"), "--exact", *names]
    log = Path(folder, f"{os.urandom(8).hex()}.log")
    log.touch()
    lines = []
    argv = [program, "--logfile", str(log), *(option for option in options if option != "--fail-fast")]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as tests:
        for line in tests.stdout or ():
            if not line.startswith(b"warning: `--logfile` is deprecated"):
                sys.stdout.buffer.write(line)
                sys.stdout.flush()
                lines.append(line)
    if focus and focus.watched and (tools := os.environ.get(rust_lines.TOOLS)):
        rust_lines.record(tools, program, focus.watched)
    output = b"".join(lines).decode(errors="replace")
    said = dict(FAILURE.findall(output))
    results = LOGGED.findall(log.read_text(errors="replace"))
    for word, reason, name in results:
        message = re.sub(r"(?m)^note: run with `RUST_BACKTRACE.*", "", said.get(name, reason))
        report.test(name, STATUSES[word], file_of(name, sources), message, scope=sources[0])
    planned = re.search(r"^running (\d+) tests?$", output, re.MULTILINE)
    if planned and int(planned[1]) <= len(results):
        report.end()
    return tests.returncode


def is_libtest(program: Path) -> bool:
    """Whether a program uses the standard harness. With `harness = false` it has options of its own."""
    with program.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(b"Write logs to the specified file") >= 0


def sources_of(program: Path) -> list[str]:
    """The files that a program was built from, its root first. A doc test has none."""
    depends = program.with_suffix(".d")
    if not depends.is_file():
        return []
    paths = re.findall(
        r"(?:\\ |\S)+", depends.read_text(errors="replace").partition("\n")[0].partition(": ")[2]
    )
    package = Path.cwd()  # cargo runs tests in their package's folder
    return [locate(path.replace("\\ ", " "), package) for path in paths if path.endswith(".rs")]


def locate(path: str, folder: Path) -> str:
    """Resolve a path of Cargo's, which starts at the workspace's root: `folder` or one above it."""
    return next((str(root / path) for root in (folder, *folder.parents) if (root / path).is_file()), path)


def file_of(name: str, sources: list[str]) -> str:
    """The file of the innermost module around a test that has one."""
    modules, root = name.split("::")[:-1], Path(sources[0]).parent
    stems = [str(root.joinpath(*modules[:depth])) for depth in range(len(modules), 0, -1)]
    files = (stem + end for stem in stems for end in (".rs", "/mod.rs"))
    return next((file for file in files if file in sources), sources[0])
