"""Knowing a task's pull request on the forge, and counting its rounds of rework."""

from sqlalchemy.orm import Session

from bot.domain.kinds import Cause
from bot.forges import PullRequest
from bot.runtime.active import ActiveRun
from bot.store.tables import Pull, Run
from bot.store.tasks import pull_of


def is_same(pull: Pull, now: PullRequest) -> bool:
    """Whether the forge's PR of that number is ours. If the repo's `url` has changed, it may be anyone's.

    A renamed repo keeps its PRs under new URLs, so the branch or a commit of ours tells too.
    """
    has_our_branch = pull.url == pull.task.pr_url and now.branch == pull.task.branch
    return now.url == pull.url or has_our_branch or now.head in (pull.checked, pull.verified)


async def own_pull(run: ActiveRun) -> PullRequest | None:
    """The task's latest PR as it is now. None if it has none in the repo that is configured now."""
    with run.db.read() as session:
        pull = pull_of(session, run.task)
    now = await run.forge.pull_request(pull.number) if pull else None
    if not (pull and now and is_same(pull, now)):
        return None
    if now.url != pull.url:
        with run.write() as session:
            session.get_one(Pull, pull.id).url = run.task.pr_url = now.url
    return now


def note_commit(session: Session, run: Run) -> None:
    """Record that the run has put work on its task's PR. Only then is a rework a round."""
    if (pull := pull_of(session, run.task)) and not has_committed(session, run):
        pull.seen, pull.rounds = [*pull.seen, f"run-{run.id}"], pull.rounds + (run.cause == Cause.REWORK)


def has_committed(session: Session, run: Run) -> bool:
    pull = pull_of(session, run.task)
    return pull is not None and f"run-{run.id}" in pull.seen
