"""Commands that stop a run or let it go on."""

from bot.problems import Problem
from bot.runs.outcome import Result
from bot.runs.report import end_run, repo_of
from bot.runs.tables import Run, State, Task, Wait
from bot.runs.tasks import OPEN, cancel_task, open_runs
from bot.runs.waits import APPROVED, answer_wait, open_wait
from bot.understanding import Understood
from bot.worker import SERVER
from handlers.chat.questions import drop_question
from handlers.chat.turn import Reply, Turn, has_run


def cancel(turn: Turn, understood: Understood) -> None:
    dropped = understood.task is None and drop_question(turn)
    # In a group, a bare "cancel" is about one's own task.
    own = [Task.requester == turn.uid] if turn.channel and turn.channel.is_group else []
    task = turn.pick_task(understood, has_run(*OPEN), *own)
    if not task or not (runs := open_runs(turn.session, task.id)):
        raise Reply("question_dropped" if dropped else "nothing_to_cancel")
    if turn.uid not in (task.requester, *(run.requester for run in runs)) and not _is_approver(turn, task):
        raise Reply("not_yours", task=task)
    cancel_task(turn.session, turn.config, task.id, turn.asker.name)
    _confirm(turn, task, "cancelling")


def approve(turn: Turn, understood: Understood) -> None:
    run, wait = _waiting(turn, understood)
    answer_wait(run, wait, APPROVED, turn.asker.uid)
    if run.worker != SERVER:
        run.worker, turn.run = turn.worker.name, run
    turn.reply("approved", task=run.task)


def reject(turn: Turn, understood: Understood) -> None:
    run, _ = _waiting(turn, understood)
    problem = Problem(code="rejected", facts={"by": turn.asker.name, "reason": understood.argument[:500]})
    end_run(turn.session, turn.config, run, Result.stopped(problem))
    _confirm(turn, run.task, "rejected")


def _waiting(turn: Turn, understood: Understood) -> tuple[Run, Wait]:
    task = turn.pick_task(understood, has_run(State.WAITING))
    for run in open_runs(turn.session, task.id) if task else []:
        if wait := open_wait(turn.session, run.id):
            if not _is_approver(turn, run.task):
                raise Reply("not_an_approver", task=task)
            return run, wait
    raise Reply("nothing_waits")


def _is_approver(turn: Turn, task: Task) -> bool:
    repo = repo_of(task, turn.config)
    return turn.terminal or (repo is not None and turn.worker.rights.may_approve(turn.asker, repo))


def _confirm(turn: Turn, task: Task, reply: str) -> None:
    """In the task's own thread, its result is answer enough."""
    if turn.asker.place != task.thread:
        turn.reply(reply, task=task)
