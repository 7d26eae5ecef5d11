"""Everything that can be known before money is spent. The first failure ends the run."""

from bot.change import tiers
from bot.change.authorship import settle_committer
from bot.change.base_branch import find_base_branch, settle_trust
from bot.change.branch import choose_branch, drop_cancelled_work, follow_remote, slug_of
from bot.change.environment import ensure_gates_run
from bot.change.git_actions import apply_git_action
from bot.change.handover import hand_over_if_orphaned
from bot.change.plain_request import read_plain_request
from bot.change.recovery import find_earlier_push, follow_base_branch, replace_lost_base
from bot.change.targets import admit_targets
from bot.config import Repo
from bot.domain.concurrency import both
from bot.domain.kinds import NO_REPO, Cause, TaskKind
from bot.domain.problems import Stop
from bot.domain.request import Asker
from bot.forges import Forge
from bot.runtime.active import ActiveRun
from bot.runtime.agent import coder_pushes, remote_agents
from bot.runtime.calls import check_engine
from bot.runtime.feature import feature_of, features
from bot.store import budget
from bot.workspace.git import Git
from bot.workspace.mirror import Mirror

# These end well without the model, or never call it.
WITHOUT_MODEL = (Cause.RECHECK, Cause.TICKET, Cause.MERGE, Cause.CLOSE_OUT)


async def preflight(run: ActiveRun) -> str:
    """Check that the run can start, and give the name of its flow."""
    # Intake checked these two, but the config may have changed while the run was queued.
    await hand_over_if_orphaned(run)
    asker, rights = run.row.request.asker, run.worker.rights
    if run.task.repo == NO_REPO and rights.may_talk(asker):
        return run.task.kind
    if not rights.may_talk(asker) or not rights.may_use(asker, run.repo):
        raise no_access(asker)
    await admit_targets(run)
    flow = run.row.cause if run.row.cause in WITHOUT_MODEL else run.task.kind
    roles = _roles(run) if flow == TaskKind.CHANGE else []
    remote = remote_agents(run.config)
    # A feature's flow on a repo is taken to call Claude Code and to push.
    of_feature = flow in feature_of(run.task).flows
    if flow == TaskKind.INSPECT or of_feature or roles:
        with run.db.read() as session:
            budget.left_today(session, run.config.budget, run.row.requester)
        # Which role reads is known only later, and is checked then.
        if of_feature or not remote or any(role not in remote for role in roles):
            await check_engine(run)
    await run.services.sandbox.check()

    base_branch, base = await _settle_base(run)
    if flow in (TaskKind.CHANGE, TaskKind.ONBOARD, TaskKind.RULE) or of_feature:
        await both(check_push_rights(run.forge, run.mirror, base), _settle_committer(run, flow, base))
        await follow_base_branch(run, base_branch)
    if flow == TaskKind.CHANGE:
        await replace_lost_base(run, base)
    if await uses_lfs(run.mirror.git, base):
        run.remark("lfs")
    for agent in dict.fromkeys(remote[role] for role in roles if role in remote):
        await agent.check_ready(run, [role for role in roles if remote.get(role) is agent])
    for feature in features():
        await feature.before_flow(run, flow)
    return flow


async def _settle_base(run: ActiveRun) -> tuple[str, str]:
    """Find the base branch and its commit. A task with no work yet starts from there."""
    await find_base_branch(run)
    base_branch, base = await reach_repo(run.forge, run.mirror, run.repo)
    if not run.task.head:
        with run.write():
            run.task.base_branch, run.task.base, run.task.parents = base_branch, base, [base]
    await settle_trust(run)
    return base_branch, base


async def _settle_committer(run: ActiveRun, flow: str, base: str) -> None:
    if not (flow == TaskKind.CHANGE and coder_pushes(run.config)):
        likely = f"{run.repo.branch_prefix}{run.task.change_type}/{slug_of(run.task)}"
        await settle_committer(run, run.task.branch or likely, base)


def _roles(run: ActiveRun) -> list[str]:
    """List the roles that a change is sure to call."""
    asked, plan = [each.request.text for each in run.pending()], run.task.plan
    if not asked:
        return []
    trivial = all(tiers.tier_of_request(text) == "trivial" for text in asked)
    return ["coder"] if trivial and (not plan or plan.tier == "trivial") else ["planner", "coder", "reviewer"]


async def open_worktree(run: ActiveRun) -> None:
    """Check that the repo's gates run, settle the task's branch and make the coder's worktree."""
    checked = None
    if run.task.options.unread:
        # Only now, so that nothing is spent in a repo whose gates can't run.
        await _check_gates(run)
        checked = (run.task.base_branch, run.base)
        if await read_plain_request(run):
            await _settle_base(run)
    await drop_cancelled_work(run)
    await find_earlier_push(run)
    # The bot adds no merge to a branch that a remote coder made.
    ours = not (coder_pushes(run.config) and run.task.pushed)
    await (follow_remote(run, merge_base=ours) if run.task.branch else choose_branch(run))
    await apply_git_action(run)
    if checked != (run.task.base_branch, run.base):
        await _check_gates(run)
    await (await run.workspace()).worktree("coder", run.head)


async def _check_gates(run: ActiveRun) -> None:
    run.note("setup", branch=run.task.base_branch)
    await ensure_gates_run(run, again=run.row.cause == Cause.RETRY)


def no_access(asker: Asker) -> Stop:
    return Stop("no_access", uid=asker.uid, group=asker.group)


async def reach_repo(forge: Forge, mirror: Mirror, repo: Repo, *options: str) -> tuple[str, str]:
    """Bring the mirror up to date, and give the base branch and its commit."""
    login = await forge.git_config()
    # The forge's error comes first, since it explains a bad token better than git does.
    _, base = await both(forge.access(), mirror.update(repo.base, login, *options))
    return base


async def check_push_rights(forge: Forge, mirror: Mirror, commit: str) -> None:
    login = await forge.git_config()
    await both(_check_access(forge), mirror.check_push(commit, login))


async def _check_access(forge: Forge) -> None:
    if not (await forge.access()).can_push:
        raise Stop("no_push_rights", detail="")


async def uses_lfs(git: Git, commit: str) -> bool:
    return "filter=lfs" in (await git.read_text(commit, ".gitattributes") or "")
