"""The `cargo test` probe: has cargo start each test program through `libtest.py`.

Compile errors and doc tests have no report on stable Rust, so those are read from the output.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from . import rust_lines
from .focus import Focus
from .libtest import locate
from .report import Report

RUNS_NOTHING = {"--no-run", "--list", "--help", "-h"}
TARGETS = ("--doc", "--lib", "--bin", "--test", "--example", "--bench", "--all-targets")
COLOUR = re.compile(r"\x1b\[[0-9;]*m")
ERROR_AT = re.compile(r"^error.*\n *--> (.+):\d+:\d+$", re.MULTILINE)
DOC_RESULTS = re.compile(r"^running \d+ tests?\n(.*?)^(?:failures:|successes:|test result:)", re.M | re.S)
DOC_TEST = re.compile(r"^test (.+?) - (.*?) ?\(line (\d+)\).* \.\.\. (ok|FAILED|ignored)", re.MULTILINE)
STATUSES = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}


def main(args: list[str]) -> int:
    command = next((arg for arg in args if not arg.startswith(("+", "-"))), "")
    tests = command in ("test", "t") and not RUNS_NOTHING.intersection(args) and not has_own_runner()
    if not tests or not (report := Report.claim("cargo")):
        os.execvp("cargo", ["cargo", *args])
    at = args.index(command) + 1
    runner = [sys.executable, "-I", "-S", str(Path(__file__).with_name("wrap.py")), "libtest", report.folder]
    ours = ["--config", f"target.'cfg(all())'.runner={json.dumps(runner, ensure_ascii=False)}"]
    ours += [] if "--no-fail-fast" in args else ["--no-fail-fast"]
    if focus := Focus.read():
        has_doc_test = any(name.endswith("(doc)") for names in focus.tests.values() for name in names)
        ours += [] if has_doc_test or any(arg.startswith(TARGETS) for arg in args) else ["--tests"]
        if focus.watched and rust_lines.TOOLS in os.environ:
            os.environ.update(rust_lines.build_settings())
    lines = []
    argv = ["cargo", *args[:at], *ours, *args[at:]]
    # One stream keeps cargo's headings in order with the results. JSON output must stay clean.
    errors = None if any(arg.startswith("--message-format") for arg in args) else subprocess.STDOUT
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=errors) as cargo:
        for line in cargo.stdout or ():
            # Cargo quotes the whole command of a test program that failed.
            sys.stdout.buffer.write(line.replace(f"{' '.join(runner)} ".encode(), b""))
            sys.stdout.flush()
            lines.append(line)
    output = COLOUR.sub("", b"".join(lines).decode(errors="replace"))
    building = re.split(r"^ +Finished |^running \d+ test", output, maxsplit=1, flags=re.MULTILINE)
    if cargo.returncode and len(building) == 1:
        for path in ERROR_AT.findall(output) or re.findall(
            r"^error: could not compile `(.+?)`", output, re.M
        ):
            report.unloaded(locate(path, Path.cwd()))
    for file, _, item, status in sorted(doc_tests(output)):
        report.test(f"{item} (doc)".strip(), status, locate(file, Path.cwd()), "The example failed.")
    if cargo.returncode >= 0:
        report.end()
    return cargo.returncode


def doc_tests(output: str) -> Iterator[tuple[str, int, str, str]]:
    """Parse doc test results from Cargo's output.

    File, line, item and status. The line only orders an item's examples: any edit moves it.
    """
    for section in re.split(r"^ +Doc-tests \S+$", output, flags=re.MULTILINE)[1:]:
        for results in DOC_RESULTS.findall(section):
            for file, item, line, word in DOC_TEST.findall(results):
                yield file, int(line), item, STATUSES[word]


def has_own_runner() -> bool:
    """Whether the repo configures a runner. Cargo takes only one, and the repo's comes first."""
    folders = [Path.cwd(), *Path.cwd().parents]
    configs = [folder / ".cargo" / name for folder in folders for name in ("config.toml", "config")]
    texts = [path.read_text(errors="replace") for path in configs if os.access(path, os.R_OK)]
    return any(
        re.search(r"^\[target\..*cfg\(.*\n(?:[^\[\n].*\n|\n)*runner\s*=", text, re.M) for text in texts
    )
