"""Which branch a task starts from when the request names one, and how far that branch is trusted."""

from bot.change.their_pull import settle_their_pull
from bot.domain.options import GitAction
from bot.domain.problems import Stop
from bot.runtime.active import ActiveRun
from bot.runtime.agent import coder_pushes
from bot.store.report import repo_of
from bot.workspace.git import GitError


async def find_base_branch(run: ActiveRun) -> None:
    """Take the base from the pull request that the task works on or reverts."""
    options = run.task.options
    if (options.action or options.is_on_pull) and coder_pushes(run.config):
        raise Stop("talk.needs_local_coder")
    if options.is_on_pull:
        await settle_their_pull(run)
    elif options.action is GitAction.REVERT and options.source_pull and not options.base:
        if not (pull := await run.forge.pull_request(options.source_pull)):
            raise Stop("no_such_pull", number=options.source_pull)
        with run.write():
            run.task.set_options(base=pull.base)


async def settle_trust(run: ActiveRun) -> None:
    """Take an unprotected branch's gates, rules and guides from where it left the repo's own base."""
    repo, branch = repo_of(run.task, run.config), run.task.options.base
    if not (repo and branch):
        return
    configured, tip = await run.mirror.base(repo.base, await run.forge.git_config())
    trusted = None
    if branch != configured and not await run.forge.is_protected(branch):
        try:
            trusted = await run.mirror.git("merge-base", tip, run.base)
        except GitError:
            trusted = tip  # The two have no commit in common.
    with run.write():
        run.task.set_options(trusted_commit=trusted)
