"""How the gates fare on the base commit. It is the same for every change, so it is kept on disk."""

import contextlib
import hashlib
import json
import os
from pathlib import Path

from filelock import AsyncFileLock
from pydantic import Field

from bot.verify.build_cache import BuildCache
from bot.verify.policy import Policy
from bot.verify.runners import GateRun, Status
from bot.verify.trial import Trial, merge_reruns, run_in, run_trial
from bot.workspace.workspace import Workspace

KEPT = 500
NOT_FOUND = 127  # the shell's status for a missing program
FORMAT = 4  # raise it when stored results or test ids change their meaning


class Baseline(Trial):
    flaky: list[str] = Field(default=[])
    leftovers: list[str] = Field(default=[])  # untracked paths that the gates left

    def passes(self, test_name: str) -> bool | None:
        """Tell whether the named test passes.

        None if no such test ran. A name without its parameters or class stands for all that it fits.
        """
        wanted = test_name.rpartition("::")[2]
        statuses = {
            test.status
            for test in self.tests.values()
            for stem in (test.name, test.name.partition("[")[0])
            if stem == wanted or stem.endswith((f"::{wanted}", f".{wanted}", f" > {wanted}"))
        } - {Status.SKIPPED}
        return statuses == {Status.PASSED} if statuses else None


async def baseline(workspace: Workspace, policy: Policy) -> Baseline:
    parts = [
        await _of_group(workspace, policy.model_copy(update={"gates": gates}))
        for gates in policy.groups or [policy.gates]
    ]
    return Baseline(
        runs={command: run for part in parts for command, run in part.runs.items()},
        flaky=[name for part in parts for name in part.flaky],
        leftovers=[path for part in parts for path in part.leftovers],
    )


async def _of_group(workspace: Workspace, policy: Policy) -> Baseline:
    folder = workspace.caches / "baselines"
    folder.mkdir(parents=True, exist_ok=True)
    record = folder / f"{await _key(workspace, policy)}.json"
    async with AsyncFileLock(record.with_suffix(".lock"), run_in_executor=False):
        with contextlib.suppress(FileNotFoundError):
            os.utime(record)
            return Baseline.model_validate_json(record.read_bytes())
        result = await _measure(workspace, policy)
        # A gate that couldn't run at all may work once the operator has installed something.
        ran = (
            run.status == 0 or (run.status and (run.tests or run.unloaded or run.diagnostics))
            for run in result.runs.values()
        )
        if all(ran):
            draft = record.with_suffix(".tmp")
            draft.write_text(result.model_dump_json())
            draft.rename(record)
    _evict(folder)
    return result


async def _measure(workspace: Workspace, policy: Policy) -> Baseline:
    async with workspace.checkout(workspace.base) as worktree:
        await BuildCache(workspace).lend(worktree)
        trial = await run_in(worktree, policy, logs=workspace.caches)
        await BuildCache(workspace).keep(worktree)
        untracked = await worktree.git.paths("ls-files", "--others", "--exclude-standard")
    flaky: list[str] = []
    # A failure here excuses one on the head, and its end counts as proof, so it must be no accident.
    if not trial.timed_out and (trial.having(Status.FAILED) or any(map(_may_be_chance, trial.runs.values()))):
        trial, flaky = merge_reruns(trial, await run_trial(workspace, workspace.base, policy))
    return Baseline(runs=trial.runs, flaky=flaky, leftovers=untracked)


def _may_be_chance(run: GateRun) -> bool:
    return run.status not in (0, NOT_FOUND) and not run.diagnostics


async def _key(workspace: Workspace, policy: Policy) -> str:
    tools = workspace.sandbox.toolchains.env
    installed = [
        Path(folder).stat().st_mtime for folder in tools["PATH"].split(os.pathsep) if Path(folder).exists()
    ]
    inputs = [
        *(FORMAT, workspace.base, policy.gates, policy.junit, tools, installed),
        (await workspace.load_runtime()).model_dump(mode="json"),
        workspace.repo.model_dump(include={"env", "services", "forward"}),
        workspace.sandbox.config.model_dump(mode="json"),
    ]
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:24]


def _evict(folder: Path) -> None:
    with contextlib.suppress(FileNotFoundError):  # another process is at it too
        used = {path.stem: path.stat().st_mtime for path in sorted(folder.iterdir(), reverse=True)}
        for key in sorted(used, key=used.__getitem__)[:-KEPT]:
            for path in folder.glob(f"{key}.*"):
                path.unlink()
