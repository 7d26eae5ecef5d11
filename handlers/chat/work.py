"""Commands that start a run."""

from bot.runs import budget
from bot.runs.outcome import Outcome
from bot.runs.queue import start_due
from bot.runs.tables import Task
from bot.runs.tasks import open_run, open_runs, open_task, runs_of
from bot.understanding import Understood
from handlers.chat.questions import drop_question
from handlers.chat.turn import Reply, Turn


def start(turn: Turn, understood: Understood) -> None:
    assert understood.repo
    drop_question(turn)
    task = turn.task_at_hand(understood.task)
    if task and task.kind == understood.kind == "change" and task.repo == understood.repo:
        _queue(turn, task, "follow-up", understood.text, turn.config.budget.per_request)
        return
    task = open_task(
        turn.session,
        turn.request,
        kind=understood.kind,
        repo=understood.repo,
        title=understood.title or understood.repo,
        change_type=understood.change_type,
        own_repo=turn.own_repo[1] if turn.own_repo else None,
    )
    _queue(turn, task, "request", understood.text, turn.config.budget.per_request)


def retry(turn: Turn, understood: Understood) -> None:
    latest = turn.tasks(turn.here(), Task.requester == turn.uid, limit=1)
    if not (task := turn.task_at_hand(understood.task) or next(iter(latest), None)):
        raise Reply("nothing_to_retry")
    if open_runs(turn.session, task.id):
        raise Reply("still_open", task=task)
    last = runs_of(turn.session, task.id)[-1].result
    if last and last.outcome is Outcome.SUCCEEDED and not understood.argument:
        raise Reply("already_done", task=task)
    amount = understood.amount
    if amount is not None and not 0 < amount <= budget.left_today(turn.session, turn.config.budget, turn.uid):
        raise Reply(
            "cap_too_high", amount=amount, left=budget.left_today(turn.session, turn.config.budget, turn.uid)
        )
    if task.own_repo and turn.own_repo and task.own_repo.url == turn.own_repo[1].url:
        task.own_repo = turn.own_repo[1]
    _queue(turn, task, "retry", understood.argument, amount or turn.config.budget.per_request)


def onboard(turn: Turn, understood: Understood) -> None:
    turn.reply("onboard", repo=understood.repo)


def _queue(turn: Turn, task: Task, cause: str, text: str, cap: float) -> None:
    request = turn.request.model_copy(update={"text": text})
    turn.run = open_run(turn.session, task, request, cause=cause, cap=cap, worker=turn.worker.name)
    # Here and not in the dispatcher, so that the acknowledgement is stored with the request.
    start_due(turn.session, turn.config, turn.worker.name, turn.worker.is_alive)
