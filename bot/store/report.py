"""Ending a run: its outcome is written once, together with the messages that tell of it."""

import time
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

import prompts
from bot.config import Config, Repo
from bot.domain.access import Rights, may_hear
from bot.domain.kinds import Cause, ResultShape
from bot.domain.outcome import Outcome, Result
from bot.store import budget, outbox
from bot.store.progress import note, remarks
from bot.store.screenshots import screenshots_of
from bot.store.tables import KeyValue, Pull, Run, State, Task, Wait


def repo_of(task: Task, config: Config) -> Repo | None:
    return task.own_repo or config.repos.get(task.repo)


def end_run(session: Session, config: Config, run: Run, result: Result) -> None:
    if run.result:
        return
    run.state, run.result, run.ended_at = State.ENDED, result, time.time()
    run.outcome = result.outcome
    for wait in session.scalars(select(Wait).where(Wait.run_id == run.id, Wait.expires_at.is_not(None))):
        wait.expires_at = None
        outbox.withdraw_buttons(session, wait.id)
    note(session, run, "ended", outcome=result.outcome.value)
    language, facts = run.request.language, facts_of(session, run)
    text = prompts.say(f"results.{result.shape}", language, **facts)
    announce(session, config, run, f"result:{run.id}", text)
    if result.report:
        name = f"{run.task.name}-report.md"
        outbox.post(
            session, f"report:{run.id}", outbox.place_of(run), result.report, task=run.task, file_name=name
        )
    _post_screenshots(session, run)
    if result.shape == ResultShape.TICKET:
        tell_reviewers(session, config, run, f"result:{run.id}", text)
    if result.outcome is Outcome.SUCCEEDED and result.delivery:
        text = prompts.say("results.review_wanted", language, **facts)
        tell_reviewers(session, config, run, f"review:{run.task_id}:{result.delivery.branch}", text)


def _post_screenshots(session: Session, run: Run) -> None:
    task, place = run.task, outbox.place_of(run)
    if run.result and outbox.is_in_octo(place):
        for when, picture in screenshots_of(session, run.result.verification).items():
            caption = prompts.say(f"untested.{when}", run.request.language, task=task.name)
            name, key = f"{task.name}-{when}.png", f"picture:{task.id}:{picture.id}:{when}"
            outbox.post(session, key, place, caption, task=task, file_name=name, picture_id=picture.id)


def announce(
    session: Session, config: Config, run: Run, key: str, text: str, wait_id: int | None = None
) -> None:
    """Tell each of the run's notify targets once. Only the place where it was asked gets a mention."""
    task, place = run.task, outbox.place_of(run)
    outbox.post(session, key, place, text, task=task, mention=run.request.asker, wait_id=wait_id)
    for target in _other_targets(config, run):
        outbox.post(session, f"{key}:{target}", target, text, task=task, wait_id=wait_id)


def tell_reviewers(
    session: Session, config: Config, run: Run, key: str, text: str, wait_id: int | None = None
) -> None:
    """Tell the approvers whom `announce` doesn't reach. Only a repo's reviewers are asked to review."""
    repo, told = repo_of(run.task, config), [outbox.place_of(run), *_other_targets(config, run)]
    uids = [reviewer.octo for reviewer in (repo.reviewers if repo else []) if reviewer.octo]
    if not key.startswith("review:") and not run.task.own_repo:
        identity = session.get(KeyValue, "identity")
        uids = Rights(config, identity.facts["owner"] if identity and identity.facts else None).approvers(
            repo
        )
    for target in (f"dm:{uid}" for uid in uids):
        if target not in told:
            outbox.post(
                session,
                f"{key}:{target}",
                target,
                text.replace(run.request.asker.address, "", 1),
                task=run.task,
                wait_id=wait_id,
            )


def result_text(session: Session, run: Run) -> str:
    assert run.result
    return prompts.say(f"results.{run.result.shape}", run.request.language, **facts_of(session, run))


def targets_of(config: Config, run: Run) -> list[str]:
    """The run's notify targets in Octo."""
    targets = [outbox.place_of(run), *_other_targets(config, run)]
    return [target for target in targets if target and outbox.is_in_octo(target)]


def _other_targets(config: Config, run: Run) -> list[str | None]:
    asker, repo = run.request.asker, None if run.task.own_repo else repo_of(run.task, config)
    own = [] if asker.via == "terminal" else [f"dm:{asker.uid}"]
    configured = [
        target
        for target in config.notify.targets
        if repo and not run.task.private and may_hear(config, target, repo)
    ]
    # A merge is an approver's run, and the person who asked for the task should hear of it too.
    if own and run.cause == Cause.MERGE and run.task.requester != run.requester:
        own.append(f"dm:{run.task.requester}")
    targets = dict.fromkeys([run.task.thread, *own, *configured, *run.targets])
    return [target for target in targets if target != outbox.place_of(run) and not outbox.is_terminal(target)]


def facts_of(session: Session, run: Run) -> dict[str, Any]:
    language, terminal = run.request.language, run.request.asker.via == "terminal"
    return {
        "task": run.task,
        "result": run.result,
        "asker": run.request.asker,
        "who": run.request.asker.address,
        "terminal": terminal,
        "cap": run.cap,
        "cause": run.cause,
        "pull": session.get(Pull, run.pull_id) if run.pull_id else None,
        "by_role": budget.cost_by_role(session, run.task_id),
        "seconds": run.active_seconds,
        "usd": budget.shown_run_cost(session, run.id),
        "problem": run.result.problem.text(language) if run.result and run.result.problem else "",
        "gaps": [gap.text(language) for gap in run.result.gaps] if run.result else [],
        "remarks": [each.text(language) for each in remarks(session, run.id)],
    }
