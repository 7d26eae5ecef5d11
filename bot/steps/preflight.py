"""Everything that can be known before money is spent. The first failure ends the run."""

from bot.config import Repo
from bot.forges import Forge
from bot.octo import Channel
from bot.problems import Stop
from bot.runs import budget
from bot.runs.request import Asker
from bot.steps.active import ActiveRun
from bot.steps.branch import choose_branch, drop_cancelled_work, follow_remote
from bot.steps.targets import admit_targets
from bot.workspace.git import Git
from bot.workspace.mirror import Mirror

# These end well without the model, or never call it.
WITHOUT_MODEL = ("recheck", "ticket", "merge", "close-out")


async def preflight(run: ActiveRun) -> str:
    """The name of the run's flow, once it can start."""
    # Intake checked these two, but the config may have changed while the run was queued.
    asker, rights = run.row.request.asker, run.worker.rights
    if not rights.may_talk(asker) or not rights.may_use(asker, run.repo):
        raise no_access(asker)
    await admit_targets(run)
    flow = run.row.cause if run.row.cause in WITHOUT_MODEL else run.task.kind
    if flow == "inspect" or (flow == "change" and run.pending()):
        with run.db.read() as session:
            budget.left_today(session, run.config.budget, run.row.requester)
        run.services.engine.program()
        await run.services.engine.login.check(run.services.http)
    await run.services.sandbox.check()

    base_branch, base = await reach_repo(run.forge, run.mirror, run.repo)
    if not run.task.head:
        with run.write():
            run.task.base_branch, run.task.base, run.task.parents = base_branch, base, [base]
    if flow in ("change", "onboard"):
        await check_push_rights(run.forge, run.mirror, base)
    if await uses_lfs(run.mirror.git, base):
        run.remark("lfs")
    return flow


async def open_worktree(run: ActiveRun) -> None:
    """The last two checks, for a change: its gates are known, and its set-up works."""
    await run.gates()
    await drop_cancelled_work(run)
    await (follow_remote(run, merge_base=True) if run.task.branch else choose_branch(run))
    run.note("setup", branch=run.task.base_branch)
    await (await run.workspace()).worktree("coder", run.head)


def no_access(asker: Asker) -> Stop:
    return Stop("no_access", uid=asker.uid, group=Channel.from_target(asker.place).group)


async def reach_repo(forge: Forge, mirror: Mirror, repo: Repo, *options: str) -> tuple[str, str]:
    """Bring the mirror up to date, and give the base branch and its commit."""
    # The forge explains a bad token better than git does.
    await forge.access()
    login = await forge.git_config()
    await mirror.fetch(login, *options)
    return await mirror.base(repo.base, login)


async def check_push_rights(forge: Forge, mirror: Mirror, commit: str) -> None:
    if not (await forge.access()).can_push:
        raise Stop("no_push_rights", detail="")
    await mirror.check_push(commit, await forge.git_config())


async def uses_lfs(git: Git, commit: str) -> bool:
    return "filter=lfs" in (await git.read_text(commit, ".gitattributes") or "")
