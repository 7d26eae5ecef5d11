"""From a message's words to the command that answers it."""

from collections.abc import Callable

from bot.domain.problems import Stop
from bot.store.tasks import runs_of
from bot.understanding import Kind, Understood, understand
from handlers.chat import control, info, questions, work
from handlers.chat.allowlist import known_repos
from handlers.chat.console import answer_console
from handlers.chat.looping import ask_for_loop
from handlers.chat.loops import answer_loops
from handlers.chat.switch import flip_switch
from handlers.chat.turn import Reply, Turn

MAX_CHARACTERS = 400_000

COMMANDS: dict[Kind, Callable[[Turn, Understood], None]] = {
    Kind.CHANGE: work.start,
    Kind.INSPECT: work.start,
    Kind.ONBOARD: work.onboard,
    Kind.CLARIFY: questions.ask_which_repo,
    Kind.RETRY: work.retry,
    Kind.CANCEL: control.cancel,
    Kind.APPROVE: control.approve,
    Kind.REJECT: control.reject,
    Kind.MERGE: control.merge,
    Kind.STATUS: info.status,
    Kind.COST: info.cost,
    Kind.REPOS: info.repos,
    Kind.HELP: info.guide,
    Kind.CHAT: work.small_talk,
}


def respond(turn: Turn) -> Understood | None:
    """Answer the message. A call for the doctor is handed back, because that takes a while."""
    try:
        if (length := len(turn.request.text)) > MAX_CHARACTERS:
            raise Reply("too_long", length=length, limit=MAX_CHARACTERS)
        if answer_console(turn) or answer_loops(turn) or ask_for_loop(turn):
            return None
        understood = questions.take_answer(turn) or _understand(turn)
        flip_switch(turn, understood.text)
        _keep_private(turn, understood)
        if understood.kind is Kind.DOCTOR:
            return understood
        if questions.answer_planner(turn, understood):
            return None
        if understood.kind in control.FINAL and not understood.bare:
            control.ask_to_confirm(turn, understood)
        else:
            COMMANDS[understood.kind](turn, understood)
    except Reply as reply:
        turn.reply(reply.name, **reply.facts)
    except Stop as stop:
        turn.say(stop.problem.text(turn.request.language))
    return None


def obey(turn: Turn, understood: Understood) -> None:
    """A command that came as a button of the console, and not as words."""
    _keep_private(turn, understood)
    COMMANDS[understood.kind](turn, understood)


def _keep_private(turn: Turn, understood: Understood) -> None:
    """Someone who may use a repo can name it in a group that may not. The answer then goes by DM."""
    task = turn.task_at_hand(understood.task)
    names = [understood.repo, *understood.also_in, task.repo if task else None]
    if any(name in turn.repos and name not in turn.repos_here for name in names):
        asker = turn.asker.model_copy(update={"place": f"dm:{turn.asker.uid}", "came_from": turn.asker.place})
        turn.request = turn.request.model_copy(update={"asker": asker, "seq": 0})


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
