"""A pull request in a merge queue is followed until it is merged or dropped."""

from types import SimpleNamespace

import pytest

from bot.change import closing, follow
from bot.runtime.operation import Caller
from bot.store.report import end_run
from bot.store.tables import Run


@pytest.fixture
async def follower(desk):
    """Bob's `merge` has put the pull request in the queue."""

    async def no_branches():
        return {}

    desk.repo.has_queue, worker, repo = True, desk.worker, desk.worker.config.repos["shop"]
    desk.call("merge", "u_bob", Caller.CHAT, task=1)
    row, mirror = desk.runs[1], SimpleNamespace(git=None, branches=no_branches)
    known = {"worker": worker, "db": desk.db, "write": desk.db.write, "forge": worker.services.forge(repo)}
    result = await closing.merge(SimpleNamespace(id=row.id, row=row, repo=repo, mirror=mirror, **known))
    with desk.db.write() as session:
        end_run(session, worker.config, session.get_one(Run, row.id), result)
    assert "joined the merge queue" in desk.news()["dm:u_bob"][-1]
    return follow.Follower(worker)


async def test_the_approver_and_the_requester_hear_once_that_the_queue_dropped_it(
    desk, follower, monkeypatch
):
    monkeypatch.setattr(follow, "QUEUE_LAG_SECONDS", 0)
    await follower.look()
    assert desk.news() == {}
    desk.repo.queue.clear()
    for _ in range(2):
        await follower.look()
    news = desk.news()
    assert news.keys() == {"dm:u_bob", "dm:u_eve"} and not desk.stored.queued_by
    assert all("left the merge queue" in text and desk.pull.url in text for [text] in news.values())


async def test_leaving_the_queue_just_before_the_merge_shows_is_no_drop(desk, follower):
    desk.repo.queue.clear()
    await follower.look()
    desk.repo.merge(1)
    await follower.look()
    assert "merge queue" not in str(desk.news()) and desk.runs[-1].cause == "close-out"
