"""Running a gate with the probes in place."""

import asyncio
import os
import shlex
import shutil
import sys
import uuid
from collections.abc import Sequence
from pathlib import Path

from bot.verify.languages.jvm import builds
from bot.verify.languages.jvm.focus import with_only
from bot.verify.runners.focus import Focus, Watch
from bot.verify.runners.junit import find_junit, read_junit
from bot.verify.runners.reports import read_reports
from bot.verify.runners.results import GateRun, gate_run
from bot.workspace.folders import remove_folder
from bot.workspace.worktree import Worktree

PROBES = Path(__file__).with_name("probes")
SHIMMED = [
    "go",
    "cargo",
    "node",
    "python",
    "python3",
    "pytest",
    "coverage",
    "uv",
    "poetry",
    "pdm",
    "pipenv",
    "golangci-lint",
]


async def run_gate(
    worktree: Worktree,
    command: str,
    *,
    timeout: float,
    junit: Sequence[str] = (),
    focus: Focus | None = None,
    watch: Watch | None = None,
) -> GateRun:
    """Run `command` in the worktree. `junit` names report files or globs, relative to the repo's root."""
    home, tree, sandbox = worktree.spec.home, worktree.tree, worktree.sandbox
    kit = home / f"probes-{uuid.uuid4().hex}"
    seen_at = sandbox.home_of(worktree.spec) / kit.name
    roots = [sandbox.tree_of(worktree.spec), tree.resolve()]
    root = os.path.realpath(roots[0])
    before = await asyncio.to_thread(find_junit, tree, junit)
    jvm = await builds.find_builds(worktree)
    if jvm and focus:
        worktree = with_only(worktree, focus.tests)

    def collect() -> GateRun:
        reports = read_reports(home, kit / "reports")
        if jvm:
            reports = jvm.complete(reports, command, finished, roots)
        # A file that the repo names and we have read anyway would list its tests twice.
        read = {
            path: time for path, time in find_junit(tree, junit).items() if jvm and jvm.covers(path, reports)
        }
        run = gate_run(command, finished, [*reports, *read_junit(tree, junit, before | read)], roots)
        executed = focus.read_lines(home, kit / "reports", root) if focus else {}
        return run.model_copy(update={"executed": executed})

    try:
        _install(kit)
        if focus:
            focus.write(kit, root)
        if watch:
            watch.write(kit, root)
        # Our own interpreter is there in every sandbox, whatever the repo's language.
        arguments = [
            str(seen_at),
            os.path.realpath(sys.executable),
            command,
            "gradle" if jvm and jvm.gradle else "",
        ]
        start = shlex.join(["/bin/sh", str(seen_at / "octo_probes/start.sh"), *arguments])
        finished = await worktree.run(f"exec {start}", timeout=timeout)
        return await asyncio.to_thread(collect)
    finally:
        if not kit.is_symlink():
            await remove_folder(kit)


def _install(kit: Path) -> None:
    kit.mkdir()
    (kit / "reports").mkdir()
    shutil.copytree(
        PROBES,
        kit / "octo_probes",
        ignore=shutil.ignore_patterns("__pycache__"),
        copy_function=shutil.copyfile,
    )
    (kit / "octo_probes/sitecustomize.py").rename(kit / "sitecustomize.py")
    # Newer versions of Vite load nothing from outside the repo, unless it is in a folder of this name.
    (kit / "node_modules").mkdir()
    (kit / "octo_probes/vitest_reporter.mjs").rename(kit / "node_modules/vitest_reporter.mjs")
    for script in ("shim.sh", "rustc_cover.sh"):
        (kit / "octo_probes" / script).chmod(0o755)
    for program in SHIMMED:
        (kit / "shims" / program).mkdir(parents=True)
        (kit / "shims" / program / program).symlink_to("../../octo_probes/shim.sh")
