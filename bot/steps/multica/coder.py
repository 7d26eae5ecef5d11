"""A multica agent as the coder. It pushes a branch of its own, and the bot judges the pull request."""

from collections.abc import Sequence

from sqlalchemy import select

import prompts
from bot.engine.answers import CoderAnswer
from bot.engine.roles import CODER
from bot.forges import PullRequest, linked
from bot.octospec import Rule, within_budget
from bot.problems import Problem, Stop
from bot.runs.tables import Call, Dispatch, Instruction, Progress, Pull, Task, Work
from bot.runs.tasks import pull_of
from bot.steps.active import ActiveRun
from bot.steps.calls import finished_reply, raise_problem
from bot.steps.commits import Commits
from bot.steps.context import guides_for, pictures_of
from bot.steps.multica.dispatch import dispatch, last_dispatch
from bot.steps.multica.relay import quoted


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
    answer, row = CODER.read(reply.answer, reply.text), last_dispatch(run, Call.name == name)
    assert row
    if number := pull_number(row.pulls, run.repo.url, row.url or "") or run.task.pr_number:
        await _adopt(run, row, number)
    elif answer.decision != "hole":
        raise Stop("multica.no_pull", url=row.url, said=quoted(answer.summary))
    _keep(run, answer, asks, rules)


def pull_number(urls: Sequence[str], repo_url: str, issue_url: str) -> int | None:
    """Of the first that is in this repo. None if the agent named none."""
    numbers = [number for url in urls for kind, number in linked(url, repo_url) if kind == "pull"]
    if urls and not numbers:
        raise Stop("multica.foreign_pull", url=issue_url)
    return numbers[0] if numbers else None


def is_adoptable(pull: PullRequest, task: Task, last_pull: int) -> bool:
    """One that is older than the issue is someone else's, whatever the agent says."""
    is_ours = pull.number == task.pr_number or (pull.number > last_pull and not task.pr_number)
    return is_ours and pull.state == "open" and pull.base == task.base_branch != pull.branch


async def _adopt(run: ActiveRun, row: Dispatch, number: int) -> None:
    """From here on it is the task's, as if the bot had pushed it."""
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
    commits = await Commits.of(git, base, tip)
    with run.write() as session:
        task = run.task
        if base == tip or session.scalar(select(Pull).where(Pull.url == pull.url, Pull.task_id != task.id)):
            raise refused
        task.branch, task.base, task.pushed, task.parents = pull.branch, base, tip, [tip]
        task.pr_number, task.pr_url, task.published_plan = pull.number, pull.url, task.plan
        commits.keep(session, task)
        followed = pull_of(session, task) or Pull(task=task, number=pull.number, url=pull.url)
        followed.checked = tip
        session.add(followed)


def _keep(run: ActiveRun, answer: CoderAnswer, asks: Sequence[Instruction], rules: Sequence[Rule]) -> None:
    with run.write() as session:
        work = session.get_one(Work, run.task.id)
        # A repair's answer often leaves out what the first one said. A lesson would need a commit of ours.
        said = {name: value for name, value in answer.model_dump().items() if value}
        work.answer = (work.answer or {}) | said | {"learning": None}
        work.rules = list(dict.fromkeys([*work.rules, *(rule.id for rule in rules)]))
        for each in asks:
            session.get_one(Instruction, each.id).progress = Progress.DONE
