"""What the dispatcher is shown: only what the writer, and the place where they wrote, may see."""

from dataclasses import dataclass

import prompts
from bot.app.context import IS_CHANGE, CommandContext
from bot.app.questions import open_question
from bot.config.logs import masked
from bot.domain.request import Context
from bot.runtime.feature import features
from bot.store.record import task_record
from bot.store.status import status_row
from bot.store.tables import Task
from bot.store.tasks import pull_of
from bot.understanding import Understood, known_repos
from bot.understanding.allowlist import Allowlist

LISTED_TASKS = 8
RECORDS = 2
MAX_DIFF = 12_000
MAX_MESSAGE = 12_000
MAX_DOCUMENT = 4000
MAX_SAID = 1500


@dataclass(frozen=True)
class View:
    """The prompt, and what the dispatcher's answer may refer to."""

    prompt: str
    has_question: bool
    # What the writer has said here, and the PRs at hand. A branch or a PR has to be named in it.
    words: str
    repos: frozenset[str]
    tasks: frozenset[int]
    # The repo and the task that are meant if the dispatcher names none, where only one can be.
    repo: str | None
    task: int | None
    # The tasks that it is shown in full. With none at hand or named, that is the writer's latest.
    records: tuple[Task, ...]


def make_view(context: CommandContext, understood: Understood, around: Context) -> View:
    request, session = context.request, context.session
    at_hand = context.task_at_hand(understood.task)
    # A question in a change's thread is a task of its own, and what follows may be about either.
    change = context.task_at_hand(understood.task, IS_CHANGE)
    named = [context.visible_task(number) for number in understood.named_tasks[:RECORDS]]
    shown = [
        task
        for task in dict.fromkeys([*named, change, at_hand])
        if task and context.can_see(task) and (task in (change, at_hand) or _may_be_shown(context, task))
    ]
    listed = context.latest(limit=LISTED_TASKS)
    own = [task for task in listed if task.requester == context.uid]
    meant = {*(task for task in shown if task in named), *filter(None, [change or at_hand])} or set(own)
    shown = shown or own[:1]
    is_repo_chosen = bool(understood.wanted and understood.repo)
    question = None if is_repo_chosen else open_question(context)
    said = [request.text, request.quote.text if request.quote else ""]
    said += [each.text for each in around.history if each.author == request.asker.name]
    said += [f"PR {task.pr_number}" for task in shown if task.pr_number]
    if (place := context.asker.on_forge) and place.is_pull:
        said.append(f"PR {place.number}")
    words = "\n".join([*said, question.request.text if question else ""])
    prompt = prompts.render(
        "roles/dispatcher.md",
        request=request,
        hints=[feature.hint for feature in features() if feature.hint],
        chosen=understood.repo if is_repo_chosen else None,
        text=_middle_cut(understood.text, MAX_MESSAGE),
        repos=context.repos_here,
        default=context.default_repo if context.default_repo in context.repos_here else None,
        models=context.config.engine.models,
        model=context.config.agents.coder.model or context.config.engine.model,
        history=[(each.author, _middle_cut(each.text, MAX_SAID)) for each in around.history],
        documents=[(each.author, _middle_cut(each.text, MAX_DOCUMENT)) for each in around.documents],
        question=question and _middle_cut(question.request.text, MAX_DOCUMENT),
        at_hand=at_hand,
        records=[
            task_record(session, task, diff_length=MAX_DIFF, for_forge=bool(context.asker.on_forge))
            for task in shown
        ],
        others=[
            (status_row(session, task, "en"), pull_of(session, task)) for task in listed if task not in shown
        ],
    )
    repos = {*Allowlist(known_repos(context.repos)).named_in(_middle_cut(words, 4 * MAX_MESSAGE))}
    repos |= {task.repo for task in shown} | {context.default_repo or "", *understood.named_repos}
    likely = understood.named_repos or (at_hand.repo if at_hand else context.default_repo,)
    return View(
        prompt=masked(prompt),
        has_question=question is not None,
        words=words,
        repos=frozenset(repos & context.repos.keys()),
        tasks=frozenset(task.id for task in (*shown, *own)),
        repo=likely[0] if len(likely) == 1 else None,
        task=meant.pop().id if len(meant) == 1 else None,
        records=tuple(shown),
    )


def _may_be_shown(context: CommandContext, task: Task) -> bool:
    return context.terminal or bool(context.tasks(Task.id == task.id))


def _middle_cut(text: str, length: int) -> str:
    """Shorten a text in the middle, since people put what they want before or after what they paste."""
    if len(text) <= length:
        return text
    return f"{text[: length // 2]}\n[… {len(text) - length} characters are left out]\n{text[-length // 2 :]}"
