"""Measuring which lines some tests run. The probes do it; Rust and the JVM also need a tool from outside."""

import asyncio
import contextlib
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bot.domain.problems import Stop
from bot.verify.languages.jvm.focus import Jacoco
from bot.verify.policy import Policy
from bot.verify.runners import TestResult
from bot.verify.syntax import family_of
from bot.verify.trial import Trial, run_in
from bot.workspace.tools import Tool
from bot.workspace.worktree import Worktree

INSTALL_SECONDS, ASK_SECONDS = 120, 30
FIND_LLVM = 'rustc -vV && ls "$(rustc --print sysroot)"/lib/rustlib/*/bin/llvm-cov'


async def measure(
    worktree: Worktree, policy: Policy, tests: Sequence[TestResult], watched: Sequence[str]
) -> tuple[Trial, dict[str, list[int]]]:
    """Run the tests, and give the executed lines of each watched file that could be measured."""
    families, jacoco = set(map(family_of, watched)), None
    if "rust" in families:
        worktree = await _with_llvm(worktree)
    if "jvm" in families and (folder := await _install(worktree, Tool(name="jacoco"))):
        jacoco = Jacoco(worktree := _showing(worktree, folder), folder / "libexec/jacoco", watched)
        worktree = worktree.with_env(**jacoco.variables)
    trial = await run_in(worktree, policy, only=tests, watched=watched)
    executed = await jacoco.executed_lines() if jacoco else {}
    for run in trial.runs.values():
        for path, lines in run.executed.items():
            executed[path] = sorted({*executed.get(path, []), *lines})
    return trial, executed


async def _with_llvm(worktree: Worktree) -> Worktree:
    """Give the worktree the LLVM tools that can read its Rust's profiles, which rustup leaves out."""
    said = (await worktree.run(FIND_LLVM, timeout=ASK_SECONDS)).output
    if own := re.search(r"^(/.*)/llvm-cov$", said, re.MULTILINE):
        return worktree.with_env(OCTO_CODE_LLVM=own[1])
    version = re.search(r"^LLVM version: (\d+)", said, re.MULTILINE)
    if version and (folder := await _install(worktree, Tool(name="llvm", version=f"{version[1]}.*"))):
        return _showing(worktree, folder).with_env(OCTO_CODE_LLVM=str(folder / "bin"))
    return worktree


async def _install(worktree: Worktree, tool: Tool) -> Path | None:
    """The tool's folder. None if it can't be had, and the result then says that lines were not measured."""
    store = worktree.sandbox.tools
    with contextlib.suppress(Stop, TimeoutError):
        toolset = store.installed(tool, use=True) or await asyncio.wait_for(
            store.install(tool), INSTALL_SECONDS
        )
        return toolset.folders[0] if toolset else None
    return None


def _showing(worktree: Worktree, folder: Path) -> Worktree:
    return replace(worktree, spec=replace(worktree.spec, readable=[*worktree.spec.readable, folder]))
