"""Commands that stop a run or let it go on."""

from sqlalchemy import ColumnElement, select

from bot.domain.outcome import Result
from bot.domain.problems import Problem
from bot.runtime.visibility import may_review
from bot.store.report import end_run, repo_of
from bot.store.tables import NO_REPO, Pull, Run, State, Task, Wait
from bot.store.tasks import OPEN, cancel_task, instruct, open_runs, pull_of
from bot.store.waits import APPROVED, LOOP_REVIEW, is_outdated, open_wait
from bot.understanding import Kind, Understood
from handlers.chat.looping import decide_review
from handlers.chat.questions import drop_question
from handlers.chat.turn import Reply, Turn, has_run
from handlers.chat.work import begin_onboarding, steer

MAX_REASON = 500
HAS_OPEN_PULL = Task.id.in_(select(Pull.task_id).where(Pull.state == "open"))
# What can't be undone takes the bare command or a button.
FINAL = (Kind.MERGE, Kind.APPROVE, Kind.REJECT, Kind.CANCEL)


def ask_to_confirm(turn: Turn, understood: Understood) -> None:
    """Answer words that sound like a final command. Whatever else they say steers the task."""
    if understood.kind is Kind.CANCEL and understood.task is None and drop_question(turn):
        raise Reply("question_dropped")
    if understood.kind is Kind.MERGE:
        task, nothing = turn.pick_task(understood, HAS_OPEN_PULL), "nothing_to_merge"
    elif understood.kind is Kind.CANCEL:
        task, nothing = turn.pick_task(understood, has_run(*OPEN), *_own(turn)), "nothing_to_cancel"
    else:
        task, nothing = _waiting(turn, understood)[0].task, "nothing_waits"
    if not task:
        raise Reply(nothing)
    steers = understood.says_more and understood.kind is not Kind.MERGE and task.kind == "change"
    steered = steers and steer(turn, task, understood.text)
    turn.reply(
        "confirm", task=task, command=understood.kind.value, steered=steered, more=understood.says_more
    )


def _own(turn: Turn) -> list[ColumnElement[bool]]:
    """Outside a task's thread, a bare "cancel" is about one's own task."""
    return [] if turn.channel and turn.channel.is_thread else [Task.requester == turn.uid]


def cancel(turn: Turn, understood: Understood) -> None:
    dropped = understood.task is None and drop_question(turn)
    task = turn.pick_task(understood, has_run(*OPEN), *_own(turn))
    if not task or not (runs := open_runs(turn.session, task.id)):
        raise Reply("question_dropped" if dropped else "nothing_to_cancel")
    if turn.uid not in (task.requester, *(run.requester for run in runs)) and not _is_approver(turn, task):
        raise Reply("not_yours", task=task)
    cancel_task(turn.session, turn.config, task.id, turn.asker.name)
    # In the task's own thread, its result is answer enough.
    if turn.asker.place != task.thread:
        turn.reply("cancelling", task=task)


def approve(turn: Turn, understood: Understood) -> None:
    run, wait = _waiting(turn, understood)
    if wait.kind == "onboarding":
        begin_onboarding(turn, run.task.repo)
        return
    _check_decision(turn, run, wait)
    if wait.kind == LOOP_REVIEW:
        decide_review(turn, run, wait, "approve", understood.argument)
        return
    turn.resume(run, wait, APPROVED)
    turn.reply("approved", task=run.task, by=turn.asker.name)


def reject(turn: Turn, understood: Understood) -> None:
    run, wait = _waiting(turn, understood)
    _check_decision(turn, run, wait)
    if wait.kind == LOOP_REVIEW:
        decide_review(turn, run, wait, "reject", understood.argument)
    elif wait.kind != "plan":
        problem = Problem(
            code="rejected", facts={"by": turn.asker.name, "reason": understood.argument[:MAX_REASON]}
        )
        end_run(turn.session, turn.config, run, Result.stopped(problem))
        turn.reply("rejected", task=run.task)
    elif understood.argument:
        instruct(
            turn.session, run, "rejection", turn.request.model_copy(update={"text": understood.argument})
        )
        turn.resume(run, wait, "rejected")
        turn.reply("redrafting", task=run.task)
    else:
        turn.reply("reason_wanted", task=run.task)


def merge(turn: Turn, understood: Understood) -> None:
    task = turn.pick_task(understood, HAS_OPEN_PULL)
    if not (task and (pull := pull_of(turn.session, task)) and pull.state == "open"):
        raise Reply("nothing_to_merge")
    if not _is_approver(turn, task):
        raise Reply("not_an_approver", task=task)
    if open_runs(turn.session, task.id):
        raise Reply("still_open", task=task)
    if not pull.verified:
        raise Reply("not_verified", task=task)
    turn.queue(task, "merge", pull.verified).pull_id = pull.id


def _waiting(turn: Turn, understood: Understood) -> tuple[Run, Wait]:
    task = turn.pick_task(understood, has_run(State.WAITING))
    for run in open_runs(turn.session, task.id) if task else []:
        if wait := open_wait(turn.session, run.id):
            return run, wait
    raise Reply("nothing_waits")


def _check_decision(turn: Turn, run: Run, wait: Wait) -> None:
    """It takes an approver, who has to mean this revision and not an earlier one."""
    if not _is_approver(turn, run.task):
        raise Reply("not_an_approver", task=run.task)
    if is_outdated(turn.session, wait, None if turn.terminal else turn.request.sent_at, turn.quoted_id):
        raise Reply("outdated", task=run.task)


def _is_approver(turn: Turn, task: Task) -> bool:
    if task.repo == NO_REPO:
        return may_review(turn.session, turn.worker.rights, turn.asker, task)
    repo = repo_of(task, turn.config)
    return turn.terminal or (repo is not None and turn.worker.rights.may_approve(turn.asker, repo))
