"""Carrying out the dispatcher's choices. It reads untrusted text, so code decides what each may touch."""

import contextlib
from dataclasses import dataclass, replace
from typing import Any

from bot.app.commands.cancel import task_to_cancel
from bot.app.commands.decide import waiting_run
from bot.app.commands.merge import task_to_merge
from bot.app.context import CommandContext
from bot.app.dispatcher.tools import CONTINUES, OWN_TOOLS
from bot.app.dispatcher.view import View
from bot.app.operations import execute_as, operations
from bot.app.questions import ask_which_repo, keep_question, take_question
from bot.domain.access import hidden_from_readers
from bot.domain.details import PULL_REQUEST, require_named
from bot.domain.problems import Stop
from bot.runtime.dispatcher_call import Choice, as_answer
from bot.runtime.operation import Caller, Refusal
from bot.store.tables import Task
from bot.understanding import Kind, Understood
from bot.understanding.commands import FINAL

MAX_CHOICES = 3
NEW_WORK = {"start": Kind.CHANGE, "inspect": Kind.INSPECT}


@dataclass(frozen=True)
class DispatcherAnswer:
    text: str
    is_question: bool = False


def run_choices(
    context: CommandContext, understood: Understood, view: View, choices: list[Choice]
) -> DispatcherAnswer:
    """Run each choice as the message's writer, and give what to answer."""
    # Each task is given the whole message, so a second call for the same place would do it all twice.
    distinct = {(each.tool, each.values.get("repo"), each.values.get("task")): each for each in choices}
    choices = list(distinct.values())
    # Words beside an action could say that it went well when it didn't.
    actions = [each for each in choices if each.tool not in ("answer", "ask")]
    texts, key = [_hint_for_skipped_command(context, understood, choices)], context.key
    if not actions:
        said = _say(context, understood, choices[0])
        return replace(said, text="\n".join(filter(None, [said.text, *texts])))
    actions.sort(key=lambda each: each.tool != "offer")
    for number, choice in enumerate(actions[:MAX_CHOICES]):
        context.key = f"{key}/{number}" if number else key
        try:
            texts.append(_perform(context, understood, view, choice))
        except Refusal as refusal:
            texts.append(refusal.message)
        except Stop as stop:
            texts.append(stop.problem.text(context.request.language))
    context.key = key
    if len(choices) > min(len(actions), MAX_CHOICES):
        texts.append(context.text("talk.left_out"))
    text = "\n".join(filter(None, texts))
    return DispatcherAnswer(
        text, is_question=bool(context.asker.address) and text.startswith(context.asker.address)
    )


def offer(context: CommandContext, command: str, number: int | None) -> str:
    """Tell the bare command for something that only a person decides, if it has anything to act on."""
    if command == Kind.DOCTOR:
        return context.text("talk.offer_doctor")
    if command in (Kind.APPROVE, Kind.REJECT):
        task = waiting_run(context, number)[0].task
    elif command == Kind.CANCEL:
        task = task_to_cancel(context, number)
    elif command == Kind.RETRY:
        if not (found := context.task_at_hand(number)):
            raise Stop("replies.nothing_to_retry")
        task = found
    else:
        task = task_to_merge(context, number)
    return context.text("talk.offer", task=task, command=command)


def _hint_for_skipped_command(
    context: CommandContext, understood: Understood, choices: list[Choice]
) -> str | None:
    """Tell someone who began with "stop" or "merge" that this was not done, unless it opened a request."""
    if understood.kind not in FINAL or any(each.tool in ("offer", "hold", *NEW_WORK) for each in choices):
        return None
    with contextlib.suppress(Stop):
        return offer(context, understood.kind, understood.task)
    return None


def _say(context: CommandContext, understood: Understood, choice: Choice) -> DispatcherAnswer:
    words = as_answer(choice.values["words"])
    if choice.tool == "ask":
        keep_question(context, understood.model_copy(update={"wanted": None}))
    return DispatcherAnswer(
        context.text(f"talk.{choice.tool}", words=words), is_question=choice.tool == "ask"
    )


def _perform(context: CommandContext, understood: Understood, view: View, choice: Choice) -> str | None:
    values = dict(choice.values)
    if "task" in values and values["task"] not in view.tasks:
        raise Stop("talk.which_task")
    if choice.tool in OWN_TOOLS:
        return offer(context, values["command"], values.get("task", view.task))
    operation = operations()[choice.tool]
    fields = operation.input.model_fields
    if values.pop(CONTINUES, False):
        understood = _join_with_question(context, understood)
    require_named(view.words, base=values.get("base"), pull=values.get("pull"))
    if values.get("own_pull") and not PULL_REQUEST.search(understood.text):
        raise Stop("talk.name_the_pull")
    if "task" in fields and operation.right != "read":
        _fill_in_task(understood, view, choice.tool, values)
    if "repo" in fields:
        known = context.require_task(values["task"]).repo if "task" in values else view.repo
        wanted = [values.setdefault("repo", known or ""), *values.get("also_in", ())]
        allowed = view.repos | ({known} if known in context.repos else set())
        if not allowed.issuperset(wanted):
            guess = tuple(name for name in wanted if name not in view.repos and name in context.repos_here)
            asked = {"wanted": NEW_WORK.get(choice.tool), "repo": None, "suggestions": guess}
            return ask_which_repo(context, understood.model_copy(update=asked))
        if any(_is_hidden(context, task, repo) for task in view.records for repo in wanted):
            # The model's own words could hold what it saw of that task.
            if "text" not in fields:
                raise Stop("pulls.too_public", repo=values["repo"])
            values = {name: value for name, value in values.items() if name not in ("title", "slug")}
    if "text" in fields:
        # Never the model's wording, in which a planted instruction would become the request.
        values["text"] = understood.text
        if "title" in fields:
            values["title"] = as_answer(values.get("title", "")) or understood.title
    return execute_as(context, Caller.DISPATCHER, choice.tool, values)


def _join_with_question(context: CommandContext, understood: Understood) -> Understood:
    """Put the request that raised the bot's question before the message that answers it."""
    if not (earlier := take_question(context)):
        return understood
    attachments = [*earlier.request.attachments, *context.request.attachments]
    context.request = context.request.model_copy(update={"attachments": attachments})
    return understood.model_copy(update={"text": f"{earlier.understood['text']}\n\n{understood.text}"})


def _fill_in_task(understood: Understood, view: View, tool: str, values: dict[str, Any]) -> None:
    """Fill in the task that the dispatcher has left out, where it is plain which one is meant."""
    if "task" in values or "pull" in values or values.get("own_pull"):
        return
    if tool == "start":
        # "Fix it" is about what came before, so the new task carries that.
        earlier = [task for task in view.records if task.repo == values.get("repo", view.repo)]
        if earlier and not understood.named_repos:
            values["task"] = earlier[-1].id
    elif tool not in NEW_WORK and "repo" not in values:
        if view.task is None and understood.named_tasks:
            raise Stop("talk.which_task")
        if view.task:
            values["task"] = view.task
        elif tool == "steer" and view.records:
            values["task"] = view.records[0].id


def _is_hidden(context: CommandContext, task: Task, repo: str) -> bool:
    """Whether some readers of `repo` may not see the task."""
    return task.private or task.repo in hidden_from_readers(context.config, context.repos[repo])
