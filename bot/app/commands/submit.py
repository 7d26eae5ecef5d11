"""The console's forms. Each runs the operation that chat would, once, and tells the task's thread."""

import re
import time
import unicodedata
from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import select

import prompts
from bot.app.command import Input, TaskNumber, command
from bot.app.commands.views import CONSOLE
from bot.app.context import CommandContext
from bot.app.operations import execute, operations
from bot.change.conversation import (
    MAX_ATTACHMENTS,
    MAX_PICTURE,
    MAX_PIXELS_A_SIDE,
    is_usable_picture,
    picture_type,
)
from bot.config import Repo
from bot.config.logs import masked
from bot.domain.access import may_hear
from bot.domain.chat import Channel, ForgePlace
from bot.domain.problems import Stop
from bot.domain.request import Asker, Language, Request
from bot.forges import sanitize
from bot.runtime.operation import Actor, Caller, Receipt
from bot.store import outbox, submissions
from bot.store.report import repo_of
from bot.store.tables import Instruction, Run, Task, TaskPicture
from bot.store.tasks import open_runs, pull_of, runs_of
from bot.store.waits import open_wait
from bot.understanding import known_repos, understand

MAX_TEXT = 50_000
MAX_TOLD = 1500
AMOUNT = re.compile(r"\$? ?([0-9]{1,9}(?:\.[0-9]{1,9})?) ?(?:\$|美元|usd)?", re.IGNORECASE)


class Form(Input):
    # Names the page that the form was on. The same form from the same page acts only once.
    once: str
    text: str = ""
    pictures: list[bytes] = Field([])


class RequestForm(Form):
    repo: str
    mode: Literal["change", "plan_first", "inspect"] = "change"


class CommandForm(Form):
    task: TaskNumber
    command: Literal[
        "approve", "reject", "answer", "steer", "retry", "cancel", "accept", "merge", "when_green"
    ]
    # The wait or the commit that the page showed. A decision holds for that alone.
    shown: str = ""
    # The newest run that the page showed. Cancel and Retry hold only while there is no newer one.
    last_run: str = ""
    amount: str = ""


class Submitted(BaseModel):
    task: int
    repeated: bool = False


@command("person", callers=CONSOLE, starts_run=True)
def submit_request(context: CommandContext, given: RequestForm) -> Submitted:
    """Start a task in a repo."""

    def start(text: str) -> Task:
        if not text:
            raise Stop("console.no_text")
        context.require_repo(given.repo)
        read = understand(text, known_repos({given.repo: context.repos[given.repo]}))
        values = {"repo": given.repo, "text": text, "title": read.title, "change_type": read.change_type}
        wishes = {"unread": True, "plan_first": given.mode == "plan_first"}
        name = "inspect" if given.mode == "inspect" else "start"
        receipt = _run(context, name, values | wishes, context.repos[given.repo], read.language)
        task = context.session.get_one(Run, receipt["runId"]).task
        _tell(context, task, "request", text, _attach(context, task, given.pictures))
        return task

    return _submit_once(context, given, start)


@command("person", callers=CONSOLE)
def submit_command(context: CommandContext, given: CommandForm) -> Submitted:
    """Give a command about a task, for what its page showed."""

    def give(text: str) -> Task:
        task, word = context.require_task(given.task), given.command
        if word in ("answer", "steer", "reject") and not text:
            raise Stop("console.no_reason" if word == "reject" else "console.no_text")
        decided = _require_current(context, task, given)
        values = {
            "task": task.id,
            "text": text,
            "hint": text,
            "reason": text,
            "amount": _amount(given.amount),
        }
        name = {"answer": "steer", "when_green": "merge"}.get(word, word)
        language = runs_of(context.session, task.id)[0].request.language
        repo = repo_of(task, context.config)
        _run(context, name, values | {"when_green": word == "when_green"}, repo, language)
        pictures = _attach(context, task, given.pictures) if name == "steer" else []
        # A cancelled run's result says who cancelled it.
        if word != "cancel":
            _tell(context, task, word, text, pictures, decided)
        return task

    return _submit_once(context, given, give)


def _submit_once(context: CommandContext, given: Form, act: Callable[[str], Task]) -> Submitted:
    key = submissions.key_of(context.uid, given)
    if task_id := submissions.task_of(context.session, key):
        return Submitted(task=task_id, repeated=True)
    if len(given.text) > MAX_TEXT:
        raise Stop("replies.too_long", length=len(given.text), limit=MAX_TEXT)
    if not all(map(is_usable_picture, given.pictures)) or len(given.pictures) > MAX_ATTACHMENTS:
        raise Stop(
            "console.bad_pictures",
            number=MAX_ATTACHMENTS,
            megabytes=MAX_PICTURE >> 20,
            pixels=MAX_PIXELS_A_SIDE,
        )
    task = act(text := masked(given.text))
    submissions.record(context.session, key, task.id)
    if text != given.text and not context.terminal:
        warning = context.text("privacy.masked", who="")
        outbox.post(context.session, f"masked:{context.key}", f"dm:{context.asker.uid}", warning)
    return Submitted(task=task.id)


def _amount(typed: str) -> float | None:
    found = AMOUNT.fullmatch(unicodedata.normalize("NFKC", typed).strip())
    if typed and not found:
        raise Stop("console.bad_amount")
    return float(found[1]) if found else None


def _require_current(context: CommandContext, task: Task, given: CommandForm) -> Run | None:
    """Stop if the page was out of date. Gives the run whose wait is being answered."""
    session = context.session
    if given.command in ("cancel", "retry") and str(runs_of(session, task.id)[-1].id) != given.last_run:
        raise Stop("console.newer_run", task=task.name)
    # With a wait, `retry` ends that hold.
    if given.command in ("approve", "reject", "answer") or (given.command == "retry" and given.shown):
        for run in open_runs(session, task.id):
            if wait := open_wait(session, run.id):
                if str(wait.id) != given.shown:
                    raise Stop("replies.outdated", task={"name": task.name})
                return run
        raise Stop("console.nothing_waits")
    pull = pull_of(session, task)
    if pull and given.command in ("accept", "merge", "when_green"):
        commit = task.pushed if given.command == "accept" else pull.verified
        if commit and commit != given.shown:
            raise Stop("console.moved_on", task=task.name)
    return None


def _run(
    context: CommandContext, name: str, values: dict[str, Any], repo: Repo | None, language: Language
) -> Receipt:
    """Run one of chat's operations. `language` is the thread's, and a refusal comes in the page's."""
    asker = _with_report_place(context, repo)
    request = Request(asker=asker, text=values["text"], language=language, sent_at=time.time())
    actor = Actor(
        asker, person=True, language=context.request.language, caller=Caller.CONSOLE, request=request
    )
    return execute(context.worker, context.session, actor, name, operations()[name].input_from(values))


def _with_report_place(context: CommandContext, repo: Repo | None) -> Asker:
    """Choose where the run reports: by DM, or else in the group that gives this person access."""
    asker, rights = context.asker, context.worker.rights
    if not asker.in_shared_place:
        return asker
    alone = asker.model_copy(update={"place": f"dm:{asker.uid}"})
    if rights.may_use(alone, repo) if repo else rights.may_talk(alone):
        return alone
    group = f"thread:{Channel.from_target(asker.place).group}"
    if repo and not may_hear(context.config, group, repo):
        return alone.model_copy(update={"came_from": group})
    return asker.model_copy(update={"place": group})


def _attach(context: CommandContext, task: Task, contents: list[bytes]) -> list[TaskPicture]:
    """Store the pictures, and add them to the instruction that was just given."""
    if not contents:
        return []
    session, pictures = context.session, [TaskPicture(task_id=task.id, content=each) for each in contents]
    session.add_all(pictures)
    latest = select(Instruction).where(Instruction.task_id == task.id).order_by(Instruction.id.desc())
    instruction = session.scalars(latest.limit(1)).one()
    instruction.request = instruction.request.model_copy(update={"pictures": [each.id for each in pictures]})
    return pictures


def _tell(
    context: CommandContext,
    task: Task,
    word: str,
    text: str,
    pictures: list[TaskPicture],
    decided: Run | None = None,
) -> None:
    """Say who did what in the task's thread, and where a decision was asked for."""
    session, language = context.session, runs_of(context.session, task.id)[0].request.language
    for place in dict.fromkeys([task.thread, *([outbox.place_of(decided)] if decided else [])]):
        facts = {"by": context.asker.name, "text": text, "pictures": len(pictures)}
        # An issue or a pull request is as public as its repo, and hears nothing that was typed elsewhere.
        if ForgePlace.of(place):
            facts = {"by": sanitize(context.asker.name), "text": "", "pictures": 0}
        told = prompts.say("console.did", language, task=task.name, word=word, length=MAX_TOLD, **facts)
        outbox.post(session, f"console:{context.key}:{place}", place, told, task=task)
        for picture in pictures if outbox.is_in_octo(place) else []:
            name = f"{task.name}-{picture.id}.{(picture_type(picture.content) or '').removeprefix('image/')}"
            key = f"picture:{task.id}:{picture.id}"
            outbox.post(session, key, place, task.name, task=task, file_name=name, picture_id=picture.id)
