"""The engine's try at a real commit, judged by that commit's own tests."""

import time

from bot.config import Repo
from bot.domain.backtest import Attempt
from bot.domain.verdict import Verification
from bot.runtime.services import Startup
from bot.store.tasks import cancel_task
from bot.verify.baseline import baseline
from bot.verify.change import Version, compose, read_change
from bot.verify.embedded import graft
from bot.verify.policy import Policy
from bot.verify.runners import Status
from bot.verify.trial import run_trial
from bot.workspace.folders import remove_folder
from bot.workspace.git import Git
from bot.workspace.mirror import Mirror
from bot.workspace.scratch import scratch_folder
from bot.workspace.workspace import Workspace
from handlers.terminal import open_terminal


async def attempt(
    startup: Startup, name: str, workspace: Workspace, policy: Policy, real: Verification, request: str
) -> Attempt:
    """Have the bot make the change in a scratch repo that holds only the commit's ancestors."""
    started = time.monotonic()
    with scratch_folder() as folder:
        remote = folder / "repo.git"
        await Git()("init", "-q", "--bare", "--initial-branch=main", remote)
        await Git(remote)("config", "receive.shallowUpdate", "true")
        await workspace.git.online({})("push", "-q", remote, f"{workspace.base}:refs/heads/main")
        # Without octo-spec it learns no rule, and plain git has nobody to notify.
        changes = {"url": str(remote), "forge": "git", "base": "main", "octospec": False, "reviewers": []}
        repo: Repo = workspace.repo.model_copy(update=changes | {"evals": {}})
        try:
            async with open_terminal(startup, lambda line: None) as terminal:
                run = (await terminal.start(request, (name, repo))).run or {}
                if not run["outcome"]:
                    with terminal.worker.db.write() as session:
                        cancel_task(session, startup.config, int(run["id"][1:]), "backtest")
        finally:
            await remove_folder(Mirror(startup.data / "mirrors", str(remote)).folder)
        seconds = time.monotonic() - started
        if commit := run["commit"]:
            await workspace.git.online({})("fetch", "-q", remote, f"+refs/heads/{run['branch']}:refs/attempt")
    if run["outcome"] == "AbortedByHuman":
        raise KeyboardInterrupt
    return Attempt(
        outcome=run["outcome"] or "waited for a person",
        is_proven=run["outcome"] == "Succeeded" and run["verdict"] == "proven",
        is_solved=bool(commit) and await _passes_real_tests(workspace, policy, real, commit),
        seconds=round(seconds, 1),
        usd=run["cost_usd"],
    )


async def _passes_real_tests(workspace: Workspace, policy: Policy, real: Verification, commit: str) -> bool:
    git = workspace.git
    attempted = await read_change(git, workspace.base, commit, policy)
    change = await read_change(git, workspace.base, real.commit, policy)
    # The engine's own tests go, since one may have the name of a real one.
    files: dict[str, Version | str] = {file.path: file.old for file in attempted.having("test")}
    edited = {file.path for file in attempted.files}
    # The real tests may need a library.
    files |= {file.path: file.new for file in change.having("manifest") if file.path not in edited}
    for file in change.test_files:
        # Rust's tests share a file with the code, which must stay the engine's.
        own = await git.read_text(commit, file.path) or ""
        files[file.path] = file.new if file.role == "test" else graft(file.path, own, file.new.text)
    policy = policy.for_mix()
    trial = await run_trial(workspace, await compose(git, commit, files), policy, mixed=True)
    if not real.proving:
        return all(map(trial.green, policy.gates))
    base, passed = await baseline(workspace, policy), {test.name for test in trial.having(Status.PASSED)}
    broken = [test for test in trial.having(Status.FAILED) if base.status_of(test) is Status.PASSED]
    return passed.issuperset(real.proving) and not broken
