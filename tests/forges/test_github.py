"""What is GitHub's own in following a PR. The rest is in contract/."""

import asyncio
import time
from datetime import UTC, datetime

import pytest

from bot.change.closing import check_ci
from bot.domain.problems import Stop
from bot.forges import App, ForgeError, Token
from tests.servers.github.repo import BOT_LOGIN, git

COMMIT = "c" * 40


class Clock:
    now = 0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def forge(connect, github, repo, clock):
    return connect(repo.url, Token(github.token), clock=clock)


@pytest.mark.parametrize("checks_readable", [True, False])
async def test_polling_200_pull_requests_stays_under_1000_requests_an_hour(
    forge, github, repo, clock, checks_readable
):
    repo.checks_readable = checks_readable
    for index in range(200):
        commit = git(repo.path, "commit-tree", "-p", "main", "-m", str(index), "feat/a^{tree}")
        (repo.path / "refs/heads" / f"p{index}").write_text(commit)
        repo.add_pull(f"p{index}", "Change", "bob")
        repo.set_ci(commit, "green")

    async def poll(minutes_later):
        clock.now += 60 * minutes_later
        before, states = github.quota_used, []
        pulls = await forge.open_pulls()
        for start in range(0, len(pulls), 20):
            states += await asyncio.gather(*(forge.ci(pull.head) for pull in pulls[start : start + 20]))
        assert len(states) == 200
        return github.quota_used - before, [ci.state for ci in states].count("red")

    first, _ = await poll(0)
    assert await poll(1) == (0, 0)
    repo.set_ci(repo.pulls[150].sha, "red")
    repo.comment(7, "bob", "Hm")
    # With news in it, and late enough that whatever the client remembers for a while has expired.
    dearest, red = await poll(30)
    assert red == 1
    assert first + 59 * dearest < 1000


async def test_rights_are_looked_up_once_and_a_loss_shows_within_minutes(forge, github, repo, publish, clock):
    await publish()
    for author in ("bob", "bob", "dependabot[bot]", None, BOT_LOGIN):
        repo.comment(1, author, "Do this")
    feedback = await forge.feedback(1)
    # The last is the person who lent the bot their token.
    assert [comment.trusted for comment in feedback] == [True, True, False, False, True]
    assert not any(comment.ours for comment in feedback)
    await forge.feedback(1)
    assert github.calls.count("get_permission") == 2
    repo.collaborators.remove("bob")
    clock.now += 301
    assert not (await forge.feedback(1))[0].trusted


async def test_an_update_in_the_current_second_is_reported_again_later(forge, repo, publish, monkeypatch):
    await publish()
    repo.pulls[0].updated = int(time.time() - datetime(2025, 1, 1, tzinfo=UTC).timestamp()) + 3600
    [fresh] = await forge.open_pulls()
    monkeypatch.setattr("bot.forges.github.shapes.SETTLES_AFTER", datetime.min - datetime.max)
    [settled] = await forge.open_pulls()
    assert fresh.updated != settled.updated


@pytest.mark.parametrize("checks_readable", [True, False])
async def test_statuses_and_actions_are_judged_together(forge, repo, checks_readable):
    repo.checks_readable = checks_readable
    repo.set_ci(COMMIT, "green", log="old")
    repo.set_ci(COMMIT, "red", log="boom")
    repo.set_status(COMMIT, "pending")
    # An outside status, such as a CLA, may stay pending for good.
    assert (await forge.ci(COMMIT)).state == "red"
    repo.set_status(COMMIT, "red", description="3 tests failed")
    assert [(failure.name, failure.log) for failure in (await forge.ci(COMMIT, logs=True)).failures] == [
        ("jenkins", "3 tests failed"),
        ("test", "boom\n##[error]Process completed with exit code 1."),
    ]


@pytest.mark.parametrize(
    ("first", "second", "state"),
    [
        ({"state": "red", "workflow": "server"}, {"workflow": "web"}, "red"),
        ({"state": "red", "event": "pull_request"}, {"event": "push"}, "red"),
        ({"state": "cancelled", "event": "push"}, {"event": "pull_request"}, "green"),
    ],
)
async def test_a_namesake_that_passes_hides_no_failure(forge, repo, first, second, state):
    repo.set_ci(COMMIT, **first)
    repo.set_ci(COMMIT, "green", **second)
    assert (await forge.ci(COMMIT)).state == state


@pytest.mark.parametrize("shown", [True, False])
@pytest.mark.parametrize("methods", [("squash", "merge", "rebase"), ("merge", "rebase"), ("rebase",)])
async def test_the_first_allowed_method_merges(forge, github, repo, publish, methods, shown):
    repo.merge_methods, repo.shows_merge_methods = methods, shown
    assert await forge.merge(1, (await publish()).head) == repo.tip("main")
    assert repo.pulls[0].merge_method == methods[0]
    assert github.calls.count("merge_pull") == (1 if shown else 4 - len(methods))


async def test_an_admins_token_does_not_merge_past_branch_protection(forge, repo, publish):
    repo.admin, repo.required_approvals = True, 1
    pull = await publish()
    with pytest.raises(ForgeError, match="blocked"):
        await forge.merge(1, pull.head)
    repo.review(1, "bob", "", "approved")
    assert await forge.merge(1, pull.head) == repo.tip("main")


async def test_a_check_that_waits_for_a_person_is_named_and_left_to_the_forge(forge, repo, publish):
    pull = await publish()
    repo.set_ci(pull.head, "manual", name="DCO", app="dco")
    ci = await forge.ci(pull.head)
    check_ci(ci, pull)
    assert (ci.state, ci.unfinished) == ("stopped", ["DCO"])
    repo.set_status(pull.head, "pending", name="cla")
    with pytest.raises(Stop, match=r"still running \(`cla`"):
        check_ci(await forge.ci(pull.head), pull)


async def test_checks_that_cannot_be_read_allow_a_merge_only_if_github_vouches(forge, repo, publish):
    repo.checks_readable, head = False, (await publish()).head

    async def check():
        check_ci(await forge.ci(head), await forge.pull_request(1))

    with pytest.raises(Stop, match="may not read Checks"):
        await check()
    repo.set_ci(head, "green")
    await check()
    repo.set_ci(head, "red", name="build", app="circleci")
    with pytest.raises(Stop, match="may not read Checks"):
        await check()


@pytest.mark.parametrize("by_ruleset", [True, False])
async def test_a_merge_queue_is_joined_once_also_by_an_admin(forge, repo, publish, by_ruleset):
    repo.has_queue, repo.admin, repo.rules = True, by_ruleset, [{"type": "merge_queue"}] * by_ruleset
    head = (await publish()).head
    with pytest.raises(ForgeError):
        await forge.merge(1, COMMIT)
    assert [await forge.merge(1, head) for _ in range(2)] == [None, None]
    assert (repo.queue, repo.pulls[0].state) == ([1], "open")


async def test_an_apps_key_may_have_escaped_line_breaks(connect, github, repo):
    number, key = github.add_app()
    author = await connect(repo.url, App(number, key.replace("\n", "\\n"))).author()
    assert author.email.endswith("+octo-code[bot]@users.noreply.127.0.0.1")
