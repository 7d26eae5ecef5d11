"""Working on a person's pull request.

The work starts from that PR's branch, and only the bot's own change is judged. It is pushed there if the
PR's author or an approver asked for it, and otherwise becomes a PR against that branch.
"""

from bot.config.logs import redact
from bot.domain.chat import bare_uid
from bot.domain.options import GitAction
from bot.domain.people import people_of
from bot.domain.problems import Stop
from bot.domain.request import Asker
from bot.forges import PullRequest
from bot.runtime.active import ActiveRun
from bot.store.report import repo_of
from bot.store.tables import Progress
from bot.store.tasks import FROM_PEOPLE, instructions_of
from bot.workspace.git import GitError

SHOWN_PULLS = 5


async def settle_their_pull(run: ActiveRun) -> None:
    """Find the PR, and make its branch the task's base."""
    if run.task.options.base:
        return
    pull = await their_pull(run) if run.task.options.pull else await _requesters_pull(run)
    if pull.from_fork:
        raise Stop("talk.pull_from_fork", number=pull.number)
    if run.task.options.action is GitAction.MERGE_BASE and not await _may_push(run, pull):
        raise Stop("talk.not_your_branch", branch=pull.branch, author=pull.author)
    with run.write():
        run.task.set_options(pull=pull.number, base=pull.branch)


async def their_pull(run: ActiveRun) -> PullRequest:
    number = run.task.options.pull or 0
    if not (pull := await run.forge.pull_request(number)):
        raise Stop("no_such_pull", number=number)
    if pull.state != "open":
        raise Stop("talk.pull_not_open", url=pull.url)
    return pull


async def _requesters_pull(run: ActiveRun) -> PullRequest:
    own = [pull for pull in await run.forge.open_pulls() if _is_author(run, run.row.request.asker, pull)]
    if len(own) != 1:
        raise Stop("talk.which_pull", urls=[pull.url for pull in own[:SHOWN_PULLS]])
    return await run.forge.pull_request(own[0].number) or own[0]


def _is_author(run: ActiveRun, asker: Asker, pull: PullRequest) -> bool:
    own = [each for each in people_of(run.repo) if bare_uid(each.octo or "") == bare_uid(asker.uid)]
    # The webhook's sender can name any user.
    return asker.via != "webhook" and any((each.forge or "").lower() == pull.author.lower() for each in own)


async def _may_push(run: ActiveRun, pull: PullRequest) -> bool:
    """Whether everything that would be pushed was asked for by the PR's author or an approver."""
    askers = [
        each.request.asker
        for each in run.instructions()
        if each.source in FROM_PEOPLE and each.progress != Progress.PUBLISHED
    ]
    if not all(
        _is_author(run, each, pull) or run.worker.rights.may_approve(each, run.repo) for each in askers
    ):
        return False
    # A PR may also lead from the main branch to a release branch, and that branch is nobody's own.
    repo = repo_of(run.task, run.config)
    main = (repo and repo.base) or await run.mirror.default_branch(await run.forge.git_config())
    if not main:
        raise Stop("no_default_branch")
    return pull.branch != main and not await run.forge.is_protected(pull.branch)


async def push_to_their_pull(run: ActiveRun, commit: str, text: str, *, draft: bool) -> PullRequest | None:
    """Push a verified commit onto the person's branch, and comment `text`. None if that is not allowed."""
    if not run.task.options.pull or run.task.pushed:
        return None
    pull = await their_pull(run)
    if draft or not await _may_push(run, pull):
        run.remark("talk.against_their_branch", branch=pull.branch, url=pull.url, draft=draft)
        return None
    run.note("publishing", branch=pull.branch)
    git = (await run.workspace()).git.online(await run.forge.git_config())
    try:
        await git("push", "--no-follow-tags", run.forge.url, f"{commit}:refs/heads/{pull.branch}")
    except GitError as error:
        raise Stop("push_failed", detail=str(error)) from None
    await run.forge.comment(pull.number, redact(text), key=f"{run.task.name}-{commit}")
    run.remark("talk.pushed_to_their_branch", branch=pull.branch, author=pull.author)
    return pull


def start_from_push(run: ActiveRun, pull: PullRequest, commit: str) -> None:
    """Record the push. It is part of their branch now, so a follow-up is a change of its own on top."""
    with run.write() as session:
        task = run.task
        task.base, task.parents, task.head, task.candidate = commit, [commit], None, None
        task.pr_url, task.plan = pull.url, None
        task.set_options(action=None, applied=None)
        for each in instructions_of(session, run.row):
            each.progress = Progress.PUBLISHED
