"""A multica agent as the coder. It pushes a branch of its own, and the bot judges the pull request."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

import prompts
from bot.agents.answers import CoderAnswer
from bot.agents.roles import CODER
from bot.change.commits import Commits
from bot.change.context import guides_for, pictures_of
from bot.change.pulls import note_commit
from bot.domain.problems import Problem, Stop
from bot.features.multica.dispatch import dispatch, last_dispatch
from bot.features.multica.relay import quoted
from bot.features.multica.tables import Dispatch
from bot.forges import PullRequest, linked
from bot.octospec import Rule, within_budget
from bot.runtime.active import ActiveRun
from bot.runtime.calls import finished_reply, raise_problem
from bot.store.tables import CallRecord, Instruction, Progress, Pull, Task, Work
from bot.store.tasks import instructions_of, pull_of


async def code_in_multica(
    run: ActiveRun, name: str, asks: Sequence[Instruction], rules: Sequence[Rule], gaps: Sequence[Problem]
) -> None:
    prompt = prompts.render(
        "multica/coder.md",
        task=run.task,
        gates=await run.gates(),
        guides=await guides_for(run),
        plan=run.plan,
        rules=within_budget([rule for rule in rules if not rule.load_bearing]),
        earlier=[each for each in run.instructions() if each.progress != Progress.PENDING],
        asks=asks,
        gaps=gaps,
    )
    if pictures_of(asks):
        run.remark("multica.no_pictures")
    reply = finished_reply(run, name) or await dispatch(run, CODER, name, prompt, run.head)
    raise_problem(reply)
    answer, row = CODER.read(reply.answer, reply.text), last_dispatch(run, CallRecord.name == name)
    assert row
    # Once the task has its PR, another that the agent mentions changes nothing.
    number = run.task.pr_number or pull_number(row.pulls, run.repo.url, row.url or "")
    if not number and answer.decision != "hole":
        raise Stop("multica.no_pull", url=row.url, said=quoted(answer.summary))
    found = await _find(run, row, number) if number else None
    with run.write() as session:
        _keep(session, run.task, answer, asks, rules)
        if found:
            _adopt(session, run, *found)


def pull_number(urls: Sequence[str], repo_url: str, issue_url: str) -> int | None:
    """Give the number of the first PR that is in this repo. None if the agent named none."""
    numbers = [number for url in urls for kind, number in linked(url, repo_url) if kind == "pull"]
    if urls and not numbers:
        raise Stop("multica.foreign_pull", url=issue_url)
    return numbers[0] if numbers else None


def is_adoptable(pull: PullRequest, task: Task, last_pull: int) -> bool:
    """One that is older than the issue is someone else's, whatever the agent says."""
    is_ours = pull.number == task.pr_number or (pull.number > last_pull and not task.pr_number)
    return is_ours and pull.state == "open" and pull.base == task.base_branch != pull.branch


async def _find(run: ActiveRun, row: Dispatch, number: int) -> tuple[PullRequest, str, Commits]:
    """The PR, its base commit and its commits. Stops if it can't be this task's."""
    refused = Stop("multica.unfit_pull", number=number, base=run.task.base_branch, url=row.url)
    pull = await run.forge.pull_request(number)
    if not (pull and is_adoptable(pull, run.task, row.last_pull)):
        raise refused
    await run.mirror.fetch(await run.forge.git_config())
    branches, git = await run.mirror.branches(), run.mirror.git
    # The forge may lag behind a push. A fork's commit is on no branch here.
    tip = branches.get(pull.branch)
    if not (tip and await git.succeeds("merge-base", "--is-ancestor", pull.head, tip)):
        raise refused
    base = await git("merge-base", tip, branches[pull.base])
    with run.db.read() as session:
        if base == tip or session.scalar(
            select(Pull).where(Pull.url == pull.url, Pull.task_id != run.task.id)
        ):
            raise refused
    return pull, base, await Commits.of(run, git, base, tip)


def _adopt(session: Session, run: ActiveRun, pull: PullRequest, base: str, commits: Commits) -> None:
    """Make the PR the task's, as if the bot had pushed it."""
    task, tip = run.task, commits.head
    has_pushed = tip != task.pushed
    task.branch, task.base, task.pushed, task.parents = pull.branch, base, tip, [tip]
    task.pr_number, task.pr_url, task.published_plan = pull.number, pull.url, task.plan
    commits.keep(session, task)
    followed = pull_of(session, task) or Pull(task=task, number=pull.number, url=pull.url)
    followed.checked = tip
    session.add(followed)
    if has_pushed:
        session.flush()
        note_commit(session, run.row)
        for each in instructions_of(session, run.row):
            if each.progress == Progress.DONE:
                each.progress = Progress.PUBLISHED


def _keep(
    session: Session, task: Task, answer: CoderAnswer, asks: Sequence[Instruction], rules: Sequence[Rule]
) -> None:
    work = session.get_one(Work, task.id)
    # A repair's answer often leaves out what the first one said. A lesson would need a commit of ours.
    said = {name: value for name, value in answer.model_dump().items() if value}
    work.answer = (work.answer or {}) | said | {"learning": None}
    work.rules = list(dict.fromkeys([*work.rules, *(rule.id for rule in rules)]))
    for each in asks:
        session.get_one(Instruction, each.id).progress = Progress.DONE
