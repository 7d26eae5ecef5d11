"""From a message's words to the operation that answers it: by the rules, or else by the dispatcher."""

import contextlib
import time
from collections.abc import Iterator

from bot.app.context import IS_CHANGE
from bot.app.dispatcher.acting import offer, run_choices
from bot.app.dispatcher.reading import Reading
from bot.app.operations import operations
from bot.app.questions import ask_which_repo, open_question, take_question
from bot.domain.kinds import TaskKind, WaitKind
from bot.domain.problems import Stop
from bot.runtime.operation import Refusal
from bot.store.alerts import alert
from bot.store.tasks import open_runs, runs_of
from bot.store.waits import open_wait
from bot.understanding import Kind, Understood, chosen_repo, known_repos, understand
from bot.understanding.commands import FINAL
from handlers.chat.turn import Turn
from handlers.chat.words import ParsedCommand, read_command
from handlers.features import provided

MAX_CHARACTERS = 400_000
RECENT_SECONDS = 86_400


def respond(turn: Turn) -> Understood | None:
    """Answer the message, unless that takes a while: then hand it back, for the doctor or the dispatcher."""
    with _answering_refusals(turn):
        if (length := len(turn.request.text)) > MAX_CHARACTERS:
            raise Stop("replies.too_long", length=length, limit=MAX_CHARACTERS)
        if command := read_command(turn.request.text, turn.bot_names, turn):
            turn.say(_run_command(turn, command))
        elif turn.asker.on_forge or not any(answers(turn) for answers in provided("chat", "READERS")):
            understood = _understand(turn)
            if understood.kind is Kind.DOCTOR and turn.asker.on_forge:
                raise Stop("pulls.only_in_chat")
            if not understood.sure or understood.kind is Kind.DOCTOR:
                return understood
            _close_answered_question(turn, understood)
            _act(turn, understood)
    return None


def respond_to_reading(turn: Turn, understood: Understood, reading: Reading) -> None:
    """Do what the dispatcher chose. Failing that, do what the rules can, or say why nothing is done."""
    _close_answered_question(turn, understood)
    if reading.problem:
        alert(turn.session, turn.worker.rights.operators, reading.problem)
    with _answering_refusals(turn):
        if reading.choices and reading.view:
            answer = run_choices(turn, understood, reading.view, reading.choices)
            turn.say(answer.text, mention=answer.is_question)
        elif not _act_without_dispatcher(turn, understood):
            assert reading.problem
            turn.say(turn.text("talk.not_read", problem=reading.problem, repo=turn.example_repo))
    if reading.entry and reading.view:
        reading.entry.close_without_reply(turn.session)
    if turn.run and reading.entry:
        reading.entry.charge_to(turn.session, turn.run.id)


def _close_answered_question(turn: Turn, understood: Understood) -> None:
    """Close the question about the repo. That waits until its request is acted on, to survive a restart."""
    if understood.wanted and understood.repo:
        take_question(turn)


@contextlib.contextmanager
def _answering_refusals(turn: Turn) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        turn.say(refusal.message)
    except Stop as stop:
        turn.say(stop.problem.text(turn.request.language))


def _run_command(turn: Turn, command: ParsedCommand) -> str | None:
    turn.use_language(command.language)
    number = getattr(command.given, "task", None)
    task = turn.visible_task(number) if number else None
    turn.keep_private(getattr(command.given, "repo", None), task.repo if task else None)
    return turn.execute(command.name, command.given)


def _understand(turn: Turn) -> Understood:
    repos = known_repos(turn.repos)
    understood = understand(
        turn.request.text, repos, default_repo=turn.default_repo, bot_names=turn.bot_names
    )
    turn.use_language(understood.language)
    understood = _as_choice_of_repo(turn, understood) or understood
    task = turn.task_at_hand(understood.task)
    named = [turn.visible_task(number) for number in understood.named_tasks[:2]]
    tasks = [each for each in (task, *named) if each and turn.can_see(each)]
    turn.keep_private(understood.repo, *understood.named_repos, *(each.repo for each in tasks))
    # "retry T3" is in no language of its own.
    if task and understood.sure and understood.kind in (Kind.RETRY, Kind.MERGE) and not understood.argument:
        turn.use_language(runs_of(turn.session, task.id)[0].request.language)
    # Beside a task, "add a test" may be for that task or a new one, and only the dispatcher can tell.
    is_plain = understood.sure and understood.kind is Kind.CHANGE and not understood.wanted
    is_beside = is_plain and (task or _may_refer_back(turn, understood))
    if is_beside or (turn.own_repo and understood.kind is Kind.CLARIFY):
        return understood.model_copy(update={"sure": False})
    return understood


def _may_refer_back(turn: Turn, understood: Understood) -> bool:
    """Whether "fix it" may mean the pull request that it was written on, or the writer's latest task."""
    if place := turn.asker.on_forge:
        return place.is_pull
    if understood.named_repos or turn.terminal:
        return False
    latest = turn.own_latest()
    return latest is not None and latest.created_at > time.time() - RECENT_SECONDS


def _as_choice_of_repo(turn: Turn, reply: Understood) -> Understood | None:
    """If the message only names the repo that was asked for, go on with the request that lacked it."""
    if not (question := open_question(turn)):
        return None
    asked = Understood.model_validate(question.understood)
    repo = chosen_repo(reply.text, known_repos(turn.repos), asked.suggestions)
    if not (asked.wanted and repo in turn.repos):
        return None
    turn.request = question.request
    # What was no plain request goes back to the dispatcher, which now sees the repo among the words.
    chosen = {"kind": asked.wanted, "repo": repo, "named_repos": (repo,), "unknown_name": None}
    return asked.model_copy(update=chosen)


def _act(turn: Turn, understood: Understood) -> None:
    """Run the operation that the rules read, with each field of its input taken from their reading."""
    kind = understood.kind
    if kind is Kind.CLARIFY:
        turn.say(ask_which_repo(turn, understood), mention=True)
        return
    if turn.dropped_earlier:
        turn.say(turn.text("talk.dropped"))
        return
    dropped = kind is Kind.CANCEL and understood.task is None and take_question(turn)
    name = "start" if kind is Kind.CHANGE else kind.value
    values = understood.model_dump(exclude={"slug"}) | {"unread": True}
    values |= {"hint": understood.argument, "reason": understood.argument}
    try:
        turn.say(turn.execute(name, operations()[name].input_from(values)))
    except Refusal as refusal:
        if not (dropped and refusal.details.get("reason") == "replies.nothing_to_cancel"):
            raise
        turn.reply("question_dropped")


def _act_without_dispatcher(turn: Turn, understood: Understood) -> bool:
    """Go by the rules' best reading, where it is a plain request or an answer that a task waits for."""
    kind, number = understood.kind, understood.task
    task = turn.task_at_hand(number, IS_CHANGE) or turn.task_at_hand(number)
    if understood.argument and (task or not turn.own_repo):
        _act(turn, understood)  # `retry` or `reject`, with no comma before the reason
    elif kind in FINAL and not turn.own_repo:
        turn.say(offer(turn, kind, understood.task))
    elif kind is Kind.INSPECT and understood.repo:
        _act(turn, understood)
    elif task and task.kind == TaskKind.CHANGE and _is_for_task(turn, understood, task.id, task.repo):
        turn.say(turn.execute("steer", {"task": task.id, "text": understood.text}))
    elif turn.own_repo or (kind is Kind.CHANGE and (understood.repo or task)):
        repo = turn.own_repo[0] if turn.own_repo else understood.repo or (task and task.repo)
        _act(turn, understood.model_copy(update={"kind": Kind.CHANGE, "repo": repo}))
    elif kind is Kind.CLARIFY:
        _act(turn, understood)
    else:
        return False
    return True


def _is_for_task(turn: Turn, understood: Understood, task_id: int, repo: str) -> bool:
    if understood.kind in (Kind.CHANGE, Kind.CLARIFY):
        return set(understood.named_repos) <= {repo} and not understood.unknown_name
    waits = [open_wait(turn.session, run.id) for run in open_runs(turn.session, task_id)]
    return any(wait and wait.kind == WaitKind.QUESTION for wait in waits)
