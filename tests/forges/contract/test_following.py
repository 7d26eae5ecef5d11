import asyncio

import pytest

from bot.forges import Ci, PushRules
from tests.servers.github.repo import git


async def test_open_pull_requests_are_listed_with_what_git_needs(forge, repo, pull):
    theirs = repo.add_pull("feat/b", "Add b", "eve")
    repo.close(pull.number)
    [found] = await forge.open_pulls()
    assert (found.number, found.title, found.author, found.body) == (theirs.number, "Add b", "eve", "")
    assert (found.branch, found.base, found.merge_commit) == ("feat/b", "main", None)
    assert git(repo.path, "rev-parse", found.ref) == found.head == repo.tip("feat/b")


async def test_a_comment_a_review_and_a_push_each_show_as_an_update(forge, repo, pull):
    seen = []
    for act in (
        lambda: None,
        lambda: repo.comment(pull.number, "bob", "Hm"),
        lambda: repo.review(pull.number, "bob", "", "approved"),
        lambda: repo.force_push("feat/a", "feat/b"),
    ):
        act()
        seen += [each.updated for each in await forge.open_pulls()]
    assert len(set(seen)) == 4


async def test_feedback_of_all_kinds_comes_oldest_first_under_stable_ids(host, forge, repo, pull):
    repo.comment(pull.number, "bob", "First")
    repo.review(pull.number, "bob", "Not yet", "changes")
    repo.review(pull.number, "bob", "", inline=[("a", 1, "Rename")])
    repo.comment(pull.number, "eve", "Drive-by")
    repo.review(pull.number, "eve", "", "approved")
    repo.force_push("feat/a", "feat/b")
    feedback = await forge.feedback(pull.number)
    assert [(c.author, c.body, c.path, c.line, c.verdict, c.trusted) for c in feedback] == [
        ("bob", "First", None, None, None, True),
        ("bob", "Not yet", None, None, "changes", True),
        ("bob", "Rename", "a", 1, None, True),
        ("eve", "Drive-by", None, None, None, False),
        ("eve", "", None, None, "approved", False),
    ]
    assert feedback[2].hunk.startswith("@@")
    assert len({comment.id for comment in feedback}) == 5
    assert await host.connect().feedback(pull.number) == feedback


async def test_pending_and_dismissed_reviews_are_left_out_with_their_lines(forge, repo, pull):
    repo.dismiss(repo.review(pull.number, "bob", "Wrong", "changes", inline=[("a", 1, "Wrong")]))
    repo.review(pull.number, "bob", "Unsent", inline=[("a", 1, "Unsent")], pending=True)
    assert await forge.feedback(pull.number) == []


async def test_a_comment_after_a_full_page_is_seen(host, forge, repo, pull):
    for index in range(host.page_size):
        repo.comment(pull.number, "bob", str(index))
    await forge.feedback(pull.number)
    repo.comment(pull.number, "bob", str(host.page_size))
    assert [comment.body for comment in await forge.feedback(pull.number)] == list(
        map(str, range(host.page_size + 1))
    )


async def test_a_comment_is_posted_once_for_a_key(host, forge, repo, pull):
    host.fail("comment", "lost")
    await asyncio.gather(*(forge.comment(pull.number, "Fixed", key="round-1") for _ in range(2)))
    await host.connect().comment(pull.number, "Fixed, reworded", key="round-1")
    await forge.comment(pull.number, "Again", key="round-2")
    feedback = await forge.feedback(pull.number)
    assert [(c.body, c.ours, c.trusted) for c in feedback] == [("Fixed", True, False), ("Again", True, False)]


async def test_a_copy_of_our_marker_is_not_ours_and_holds_nothing_back(forge, repo, pull):
    other = repo.add_pull("feat/b", "Add b", "eve")
    await forge.comment(other.number, "Fixed", key="k")
    repo.comment(pull.number, "eve", repo.comments(other.number)[0])
    await forge.comment(pull.number, "Fixed", key="k")
    assert [comment.ours for comment in await forge.feedback(pull.number)] == [False, True]


RUNS = [
    ([], "none"),
    ([("test", "green"), ("lint", "green")], "green"),
    ([("test", "red"), ("lint", "green")], "red"),
    ([("test", "red"), ("lint", "pending")], "pending"),
    ([("test", "red"), ("test", "green")], "green"),
    ([("test", "green"), ("test", "red")], "red"),
    ([("test", "pending"), ("test", "green")], "green"),
    ([("test", "cancelled"), ("test", "green")], "green"),
    ([("test", "cancelled"), ("lint", "green")], "stopped"),
    ([("test", "cancelled"), ("lint", "red")], "red"),
]


@pytest.fixture
def commits(source):
    """One for each of RUNS. Ask for it before `repo`, which copies the source."""
    made = [git(source, "commit-tree", "-p", "main", "-m", str(runs), "main^{tree}") for runs in RUNS]
    for commit in made:
        (source / ".git/refs/heads" / f"ci-{commit}").write_text(commit)
    return made


async def test_checks_add_up_to_one_state(commits, forge, repo):
    for commit, (runs, state) in zip(commits, RUNS, strict=True):
        for name, result in runs:
            repo.set_ci(commit, result, name=name)
        ci = await forge.ci(commit)
        assert (ci.state, len(ci.failures)) == (state, int(state == "red")), runs
        assert state != "stopped" or ci.unfinished == ["test"]
    assert await forge.ci(repo.tip("feat/b")) == Ci(state="none")


async def test_a_failure_brings_the_end_of_its_log_when_asked(forge, repo):
    commit = repo.tip("feat/a")
    repo.set_ci(commit, "red", log="noise\n" * 50_000 + "10%\r100%\n\x1b[31mwant 200, got 401\x1b[0m")
    assert [failure.log for failure in (await forge.ci(commit)).failures] == [""]
    [failure] = (await forge.ci(commit, logs=True)).failures
    assert (failure.name, failure.url[:4]) == ("test", "http")
    assert "100%\nwant 200, got 401\n" in failure.log
    assert "10%\r" not in failure.log
    assert len(failure.log) <= 8_000


async def test_a_failure_whose_log_has_expired_is_still_reported(forge, repo):
    repo.set_ci(repo.tip("feat/a"), "red", log=None)
    assert [failure.log for failure in (await forge.ci(repo.tip("feat/a"), logs=True)).failures] == [""]


async def test_the_login_has_an_author_and_a_pull_request_can_get_another_base(forge, pull):
    assert "@" in (await forge.author()).email and await forge.rules("feat/a") == PushRules()
    await forge.retarget(pull.number, "feat/b")
    assert (await forge.pull_request(pull.number)).base == "feat/b"
