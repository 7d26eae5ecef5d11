"""Questions to people: which repo a request is for, and what the planner needs to know."""

import time

from bot.app.context import has_run
from bot.domain.kinds import WaitKind
from bot.domain.problems import Stop
from bot.store.tables import Question, State, Task
from bot.store.tasks import instruct, open_runs
from bot.store.waits import open_wait
from bot.understanding import Kind, Understood, answer, understand
from handlers.chat.allowlist import known_repos
from handlers.chat.turn import Turn


def ask_which_repo(turn: Turn, understood: Understood) -> None:
    if not turn.repos_here:
        raise Stop("no_repos")
    options = tuple(filter(turn.repos_here.get, understood.suggestions)) or tuple(turn.repos_here)[:5]
    remembered = understood.model_copy(update={"suggestions": options}).model_dump(mode="json")
    if not turn.terminal:
        place, now = turn.asker.place, time.time()
        turn.session.merge(
            Question(place=place, uid=turn.uid, request=turn.request, understood=remembered, asked_at=now)
        )
    turn.reply("which_repo", mention=True, unknown=understood.unknown_name, options=options)


def take_answer(turn: Turn) -> Understood | None:
    """If the message answers an open question, the turn goes on as the request that raised it."""
    question = turn.session.get(Question, (turn.asker.place, turn.uid))
    if not question or time.time() - question.asked_at > turn.config.limits.wait_hours * 3600:
        return None
    asked = Understood.model_validate(question.understood)
    repo = answer(turn.request.text, known_repos(turn.repos), asked.suggestions, bot_names=turn.bot_names)
    if repo not in turn.repos:
        return None
    turn.session.delete(question)
    turn.request = question.request
    return asked.model_copy(update={"kind": asked.wanted, "repo": repo})


def drop_question(turn: Turn) -> bool:
    if question := turn.session.get(Question, (turn.asker.place, turn.uid)):
        turn.session.delete(question)
    return question is not None


def answer_planner(turn: Turn, understood: Understood) -> bool:
    """Whether the message was taken as the answer to a run's question."""
    if understood.kind not in (Kind.CHAT, Kind.CHANGE, Kind.CLARIFY, Kind.INSPECT, Kind.APPROVE, Kind.REJECT):
        return False
    task = turn.task_at_hand(understood.task)
    # Outside the task's thread, words that name a repo are a new request.
    if not task and not turn.terminal and not understand(understood.text, known_repos(turn.repos)).repo:
        waiting = turn.tasks(turn.here(), Task.requester == turn.uid, has_run(State.WAITING))
        task = waiting[0] if len(waiting) == 1 else None
    for run in open_runs(turn.session, task.id) if task else []:
        if (wait := open_wait(turn.session, run.id)) and wait.kind == WaitKind.QUESTION:
            text = f"Question: {wait.subject}\nAnswer: {understood.text}"
            instruct(turn.session, run, "answer", turn.request_with(text))
            turn.resume(run, wait, "answered")
            turn.reply("noted", task=task)
            return True
    return False
