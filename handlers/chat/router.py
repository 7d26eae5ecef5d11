"""From a message's words to the command that answers it."""

import contextlib

from bot.app.commands.cancel import task_to_cancel
from bot.app.commands.decide import waiting_run
from bot.app.commands.merge import task_to_merge
from bot.app.operations import operations
from bot.domain.problems import Stop
from bot.runtime.operation import Refusal
from bot.store.tables import Task
from bot.store.tasks import runs_of
from bot.understanding import Kind, Understood, is_pleasantry, understand
from handlers.chat import questions
from handlers.chat.allowlist import known_repos
from handlers.chat.turn import Turn
from handlers.chat.words import Command, read_command
from handlers.features import provided

MAX_CHARACTERS = 400_000
# Each other kind of message has a command of its own name.
COMMANDS = {Kind.CHANGE: "start", Kind.INSPECT: "start", Kind.CHAT: "steer"}
# What can't be undone takes the bare command or a button.
FINAL = (Kind.MERGE, Kind.APPROVE, Kind.REJECT, Kind.CANCEL)


def respond(turn: Turn) -> Understood | None:
    """Answer the message. A call for the doctor is handed back, because that takes a while."""
    answer = None
    try:
        if (length := len(turn.request.text)) > MAX_CHARACTERS:
            raise Stop("replies.too_long", length=length, limit=MAX_CHARACTERS)
        if command := read_command(turn):
            answer = _run_command(turn, command)
        elif not any(answers(turn) for answers in provided("chat", "READERS")):
            understood = questions.take_answer(turn) or _understand(turn)
            task = turn.task_at_hand(understood.task)
            turn.keep_private(understood.repo, *understood.also_in, task.repo if task else None)
            if understood.kind is Kind.DOCTOR:
                return understood
            if not questions.answer_planner(turn, understood):
                answer = _act(turn, understood)
    except Refusal as refusal:
        answer = refusal.message
    except Stop as stop:
        answer = stop.problem.text(turn.request.language)
    if answer:
        turn.say(answer)
    return None


def _run_command(turn: Turn, command: Command) -> str | None:
    turn.request = turn.request.model_copy(update={"language": command.language})
    number = getattr(command.given, "task", None)
    task = turn.session.get(Task, number) if number else None
    turn.keep_private(
        getattr(command.given, "repo", None), task.repo if task and turn.can_see(task) else None
    )
    return turn.execute(command.name, command.given)


def _act(turn: Turn, understood: Understood) -> str | None:
    """Run the command that the parser read, and give its answer."""
    kind = understood.kind
    if kind is Kind.CLARIFY:
        questions.ask_which_repo(turn, understood)
        return None
    if kind is Kind.CHAT and is_pleasantry(understood.text):
        return turn.text("replies.welcome")
    if kind in (Kind.CHANGE, Kind.INSPECT):
        questions.drop_question(turn)
    dropped = kind is Kind.CANCEL and understood.task is None and questions.drop_question(turn)
    if kind in FINAL and not understood.bare:
        return turn.text("replies.question_dropped") if dropped else _ask_to_confirm(turn, understood)
    try:
        return _execute(turn, COMMANDS.get(kind, kind), understood)
    except Refusal as refusal:
        if dropped and refusal.details.get("reason") == "replies.nothing_to_cancel":
            return turn.text("replies.question_dropped")
        raise


def _execute(turn: Turn, name: str, understood: Understood) -> str | None:
    """Run a command, with each field of its input taken from the parser's reading."""
    read = understood.model_dump() | {"kind": understood.kind.value}
    read |= {"hint": understood.argument, "reason": understood.argument}
    return turn.execute(name, operations()[name].input_from(read))


def _ask_to_confirm(turn: Turn, understood: Understood) -> str:
    """Answer words that sound like a final command. Whatever else they say steers the task."""
    if understood.kind is Kind.MERGE:
        task = task_to_merge(turn, understood.task)
    elif understood.kind is Kind.CANCEL:
        task = task_to_cancel(turn, understood.task)
    else:
        task = waiting_run(turn, understood.task)[0].task
    steered = False
    if understood.says_more and understood.kind is not Kind.MERGE:
        with contextlib.suppress(Refusal):
            _execute(turn, "steer", understood.model_copy(update={"task": task.id}))
            steered = True
    return turn.text(
        "replies.confirm",
        task=task,
        command=understood.kind.value,
        steered=steered,
        more=understood.says_more,
    )


def _understand(turn: Turn) -> Understood:
    def read(default: str | None) -> Understood:
        understood = understand(
            turn.request.text, known_repos(turn.repos), default_repo=default, bot_names=turn.bot_names
        )
        turn.request = turn.request.model_copy(update={"language": understood.language})
        return understood

    understood = read(turn.default_repo)
    if task := turn.task_at_hand(understood.task):
        understood = read(task.repo)
        # "retry T3" is in no language of its own.
        if understood.kind in (Kind.RETRY, Kind.MERGE) and not understood.argument:
            turn.request = turn.request.model_copy(
                update={"language": runs_of(turn.session, task.id)[0].request.language}
            )
    elif (
        understood.kind is Kind.CHAT
        and len(turn.repos) > 1
        and read(next(iter(turn.repos))).kind is Kind.CHANGE
    ):
        # It reads as an order wherever it goes, so ask where.
        understood = understood.model_copy(update={"kind": Kind.CLARIFY, "wanted": Kind.CHANGE})
    if understood.kind is Kind.CHAT and turn.own_repo:
        understood = understood.model_copy(update={"kind": Kind.CLARIFY, "wanted": Kind.CHANGE})
    # Whoever names the repo on the command line means work on it, whatever other names the text holds.
    if understood.kind is Kind.CLARIFY and turn.own_repo:
        return understood.model_copy(update={"kind": understood.wanted, "repo": turn.own_repo[0]})
    return understood
