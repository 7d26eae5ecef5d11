"""Commands that start work, or add to it."""

from bot.domain.outcome import Outcome
from bot.runtime.visibility import may_steer
from bot.store import budget
from bot.store.tables import NO_REPO, Pull, Run, State, Task
from bot.store.tasks import instruct, open_runs, open_task, pull_of, runs_of
from bot.store.waits import open_wait
from bot.understanding import Understood, is_pleasantry
from handlers.chat.improve import take_up_eval
from handlers.chat.questions import drop_question
from handlers.chat.turn import Reply, Turn

CODING = ("request", "follow-up", "retry", "rework")


def start(turn: Turn, understood: Understood) -> None:
    assert understood.repo
    drop_question(turn)
    task = turn.task_at_hand(understood.task, Task.kind == "change", Task.repo == understood.repo)
    if (
        task
        and task.kind == understood.kind == "change"
        and task.repo == understood.repo
        and not understood.also_in
    ):
        if steer(turn, task, understood.text):
            turn.reply("noted", task=task)
        else:
            turn.queue(task, "follow-up", understood.text)
        return
    tasks = [
        _open(turn, understood.kind, repo, understood.title, understood.change_type)
        for repo in (understood.repo, *understood.also_in)
    ]
    for task in tasks:
        task.linked = [f"{other.name} ({other.repo})" for other in tasks if other is not task]
        task.least_tier = "full" if task.linked else "trivial"
        take_up_eval(turn, task, understood.text)
        turn.queue(task, "request", understood.text)


def small_talk(turn: Turn, understood: Understood) -> None:
    if is_pleasantry(understood.text):
        raise Reply("welcome")
    # To a task under way, "don't touch the README" is an instruction too.
    task = turn.task_at_hand(understood.task, Task.kind == "change")
    if task and task.kind == "change" and steer(turn, task, understood.text):
        turn.reply("noted", task=task)
    else:
        turn.reply("chat", repo=turn.example_repo)


def retry(turn: Turn, understood: Understood) -> None:
    latest = turn.latest(Task.requester == turn.uid, limit=1)
    if not (task := turn.task_at_hand(understood.task) or next(iter(latest), None)):
        raise Reply("nothing_to_retry")
    # It would go on with its starter's rights.
    if task.repo == NO_REPO and not may_steer(turn.worker.rights, turn.asker, task):
        raise Reply("looping.not_the_starter", task=task)
    if open_runs(turn.session, task.id):
        raise Reply("still_open", task=task)
    last = runs_of(turn.session, task.id)[-1]
    if last.result and last.result.outcome is Outcome.SUCCEEDED and not understood.argument:
        raise Reply("already_done", task=task)
    if last.cause in ("ticket", "merge", "close-out") and not understood.argument:
        pull = turn.session.get_one(Pull, last.pull_id)
        unwritten = last.cause == "ticket" and last.result and last.result.shape != "ticket"
        if not (unwritten or pull.state == "merged"):
            raise Reply("say_what", task=task)
        turn.queue(task, "ticket" if unwritten else "close-out", "").pull_id = pull.id
        return
    amount = understood.amount
    if amount is not None and not 0 < amount <= budget.left_today(turn.session, turn.config.budget, turn.uid):
        raise Reply("cap_too_high", left=budget.left_today(turn.session, turn.config.budget, turn.uid))
    if task.own_repo and turn.own_repo and task.own_repo.url == turn.own_repo[1].url:
        task.own_repo = turn.own_repo[1]
    turn.queue(task, "retry", understood.argument, amount)


def onboard(turn: Turn, understood: Understood) -> None:
    assert understood.repo
    begin_onboarding(turn, understood.repo)


def begin_onboarding(turn: Turn, repo: str) -> None:
    for task in turn.tasks(Task.kind == "onboard", Task.repo == repo, limit=1):
        pull = pull_of(turn.session, task)
        if open_runs(turn.session, task.id) or (pull and pull.verified and pull.state == "open"):
            raise Reply("onboarding_under_way", task=task)
    turn.queue(_open(turn, "onboard", repo, "Adopt octo-spec", "chore"), "request", "")


def _open(turn: Turn, kind: str, repo: str, title: str, change_type: str) -> Task:
    own_repo = turn.own_repo[1] if turn.own_repo else None
    return open_task(
        turn.session,
        turn.request,
        kind=kind,
        repo=repo,
        title=title or repo,
        change_type=change_type,
        own_repo=own_repo,
    )


def steer(turn: Turn, task: Task, text: str) -> bool:
    """Add to the task's run under way, unless that has begun to publish."""
    run = next(
        (each for each in reversed(open_runs(turn.session, task.id)) if _takes_instructions(each)), None
    )
    if not run:
        return False
    instruct(turn.session, run, "request", turn.request.model_copy(update={"text": text}))
    # What waits for approval is no longer what is wanted.
    if (wait := open_wait(turn.session, run.id)) and wait.kind != "onboarding":
        turn.resume(run, wait, "superseded")
    return True


def _takes_instructions(run: Run) -> bool:
    return run.cause in CODING and not run.cancelled_by and (not run.sealed or run.state == State.WAITING)
