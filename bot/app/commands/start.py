"""Starting a task: a change, or work that only reads."""

from typing import Annotated

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from bot.app.command import AboutTask, TaskNumber, command
from bot.app.commands.steer import steer_task
from bot.app.context import IS_CHANGE, CommandContext
from bot.app.questions import take_question
from bot.domain.details import Base, Details, ModelName, Title, allowed_model
from bot.domain.kinds import Cause, TaskKind
from bot.domain.options import TaskOptions
from bot.domain.problems import Stop
from bot.runtime.feature import features
from bot.runtime.operation import PEOPLE_AND_DISPATCHER
from bot.store.tables import Task
from bot.store.tasks import pull_of, task_of_pull

PullNumber = Annotated[int, Field(gt=0, lt=2**31)]


class NewTask(AboutTask):
    task: TaskNumber | None = Field(None, description="The earlier task that this builds on or is about.")
    repo: str = Field("", description="The repo's name. Leave it out if the person hasn't said which.")
    title: Title = ""
    # The request as it was written.
    text: SkipJsonSchema[str] = ""


class Inspect(NewTask):
    base: Base = ""
    model: ModelName = ""
    review: bool = Field(False, description="True for a review of a pull request: the task's, or `pull`.")
    pull: PullNumber | None = Field(None, description="The pull request that it is about, if one is named.")


class Start(NewTask, Details):
    also_in: tuple[str, ...] = Field((), description="The other repos, if one change spans several.")
    pull: PullNumber | None = Field(None, description="The open pull request to work on, if one is named.")
    own_pull: bool = Field(False, description='True for "my PR" with no number.')
    # The rules start a plain request at once, and the dispatcher reads it before it is planned.
    unread: SkipJsonSchema[bool] = False


@command("run", callers=PEOPLE_AND_DISPATCHER)
def start(context: CommandContext, given: Start) -> str | None:
    """Start a new change that ends in a pull request: a feature, a fix, an issue, work on a person's PR."""
    if given.pull and (task := task_of_pull(context.session, given.repo, given.pull)):
        return steer_task(context, context.require_task(task.id), given.text)
    options = given.options(allowed_model(context.config, given.model))
    if given.pull or given.own_pull:
        options = options.model_copy(update={"base": None, "pull": given.pull, "own_pull": not given.pull})
    options = options.model_copy(update={"unread": given.unread})
    begin(context, TaskKind.CHANGE, given, options, given.change_type, given.also_in)
    return None


@command("run", callers=PEOPLE_AND_DISPATCHER)
def inspect(context: CommandContext, given: Inspect) -> None:
    """Read the code and answer, changing nothing: a question, a diagnosis, a PR's review, a test run."""
    base, pull = given.base, given.pull
    earlier = context.task_at_hand(given.task, IS_CHANGE)
    if earlier and given.repo in ("", earlier.repo):
        if given.review:
            pull = pull or earlier.pr_number or earlier.options.pull
        elif (own := pull_of(context.session, earlier)) and own.state == "open":
            base = base or earlier.branch or ""
        else:
            base = base or earlier.options.base or ""
    if given.review and not (pull or context.asker.on_forge):
        raise Stop("talk.name_the_pull")
    model = allowed_model(context.config, given.model)
    options = TaskOptions(base=base or None, model=model, source_pull=pull)
    begin(context, TaskKind.INSPECT, given, options)


def begin(
    context: CommandContext,
    kind: TaskKind,
    given: NewTask,
    options: TaskOptions,
    change_type: str = "feat",
    also_in: tuple[str, ...] = (),
) -> list[Task]:
    """Open and queue a task in each repo. It carries the task that the message is about."""
    earlier = context.task_at_hand(given.task)
    options = options.model_copy(update={"follows": earlier and earlier.id})
    tasks = []
    for repo in dict.fromkeys([given.repo or (earlier.repo if earlier else ""), *also_in]):
        context.require_repo(repo)
        tasks.append(context.open_task(kind, repo, given.title, change_type, options))
    take_question(context)
    for task in tasks:
        task.linked = [f"{other.name} ({other.repo})" for other in tasks if other is not task]
        task.least_tier = "full" if task.linked else "trivial"
        for feature in features():
            feature.claim_task(context.session, task, context.repos[task.repo], given.text)
        context.queue(task, Cause.REQUEST, given.text)
    return tasks
