"""`merge T1 when green`, up to the run that merges."""

from types import SimpleNamespace

import pytest

from bot.change import closing
from bot.change.auto_merge import merge_what_is_green, withdraw_merge
from bot.domain.problems import Stop
from bot.runtime.operation import Caller, Refusal
from bot.store.tables import Task
from tests.repos import push_to


@pytest.fixture
async def waiting(desk):
    desk.repo.set_ci(desk.pull.sha, "pending")
    answer = desk.call("merge", "u_bob", Caller.CHAT, task=1, when_green=True)
    await merge_what_is_green(desk.worker)
    assert "not merged yet" in answer and len(desk.runs) == 1 and desk.news() == {}
    return desk


def hold(desk):
    with desk.db.write() as session:
        return withdraw_merge(session, session.get_one(Task, 1))


def age(desk, seconds):
    asked = desk.stored.merge_request
    desk.set(merge_request=asked.model_copy(update={"sent_at": asked.sent_at - seconds}))


async def test_neither_the_dispatcher_nor_the_requester_can_ask_for_it(desk):
    for by, caller in [("u_bob", Caller.DISPATCHER), ("u_eve", Caller.CHAT)]:
        with pytest.raises(Refusal) as refused:
            desk.call("merge", by, caller, task=1, when_green=True)
        assert refused.value.code == "forbidden" and not desk.stored.merge_request


async def test_green_opens_one_merge_of_that_commit_for_the_approver(waiting):
    waiting.repo.set_ci(waiting.pull.sha, "green")
    for _ in range(2):
        await merge_what_is_green(waiting.worker)
    _, run = waiting.runs
    assert (run.cause, run.requester, run.request.text) == ("merge", "u_bob", waiting.pull.sha)


WITHDRAWALS = {
    "a new commit": lambda desk: push_to(desk.repo.path, "feat/a", {"b": "b\n"}),
    "CI is red": lambda desk: desk.repo.set_ci(desk.pull.sha, "red"),
    "waits for a person": lambda desk: desk.repo.set_ci(desk.pull.sha, "cancelled"),
    "to be a draft": lambda desk: setattr(desk.pull, "draft", True),
    "no longer open": lambda desk: desk.repo.close(1),
    "was cancelled": lambda desk: desk.call("cancel", caller=Caller.CHAT, task=1),
    "to hold it": hold,
    "no CI": lambda desk: (desk.repo.jobs.clear(), age(desk, 700)),
    "in time": lambda desk: age(desk, 73 * 3600),
}


@pytest.mark.parametrize("why", WITHDRAWALS)
async def test_it_is_withdrawn_for_good_and_the_approver_is_told_why(waiting, why):
    WITHDRAWALS[why](waiting)
    await merge_what_is_green(waiting.worker)
    waiting.pull.draft, waiting.pull.state = False, "open"
    waiting.repo.set_ci(waiting.pull.sha, "green")
    await merge_what_is_green(waiting.worker)
    [told] = waiting.news()["dm:u_bob"]
    assert why in told and len(waiting.runs) == 1 and not hold(waiting)


@pytest.mark.parametrize(
    "code", ["pulls.was_withdrawn", "pulls.no_longer_green", "forge.no_longer_an_approver"]
)
async def test_what_changed_while_the_merge_was_queued_stops_it(waiting, code):
    desk, repo = waiting, waiting.worker.config.repos["shop"]
    desk.repo.set_ci(desk.pull.sha, "green")
    await merge_what_is_green(desk.worker)
    if code == "pulls.was_withdrawn":
        assert hold(desk)
    elif code == "pulls.no_longer_green":
        desk.repo.set_ci(desk.pull.sha, "cancelled")
    else:
        repo = repo.model_copy(update={"reviewers": []})

    async def no_branches():
        return {}

    row, mirror = desk.runs[1], SimpleNamespace(git=None, branches=no_branches)
    known = {"worker": desk.worker, "db": desk.db, "forge": desk.worker.services.forge(repo)}
    with pytest.raises(Stop) as stopped:
        await closing.merge(SimpleNamespace(id=row.id, row=row, repo=repo, mirror=mirror, **known))
    assert (stopped.value.problem.code, desk.pull.state) == (code, "open")
