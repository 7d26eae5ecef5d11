import pytest

from bot.forges import ForgeError, GitLab, fenced, sanitize
from tests.servers.github.repo import git
from tests.servers.gitlab import GitLabServer

ORDERS = [
    " /merge",
    "a\r/approve\r\n/CLOSE",
    "```\n/merge\n```",
    "````\n```\nx\n```\n/label a\n````",
    "~~~\n/close",
]


@pytest.fixture
async def gitlab(tmp_path):
    async with GitLabServer(tmp_path).serve() as server:
        yield server


@pytest.fixture
def repo(gitlab, source):
    return gitlab.add_repo("acme/web/shop", source)


@pytest.fixture
def forge(gitlab, repo, http, sleep):
    return GitLab(repo.url, gitlab.token, http, gitlab.api_url, sleep=sleep)


async def test_no_text_runs_a_quick_action(forge, publish, repo):
    for text in ORDERS:
        repo.saved(sanitize(text))
        repo.saved(fenced(text))
        await publish(body=text)
        await forge.comment(1, text, key=text)
        await forge.open_ticket("Why", text, key=text)
    assert repo.commands == []
    repo.saved(ORDERS[3])
    assert repo.commands == ["label"]


async def test_an_issue_and_a_merge_request_with_one_number_are_told_apart(forge, publish, repo):
    repo.next_issue = 1
    issue = repo.add_issue("Crash", "")
    await publish()
    await forge.comment(1, "Fixed", key="k")
    assert [(await forge.issue(1, pull=pull)).title for pull in (False, True)] == ["Crash", "Add a"]
    assert (len(repo.pulls[0].remarks), issue.remarks) == (1, [])


async def test_internal_notes_are_not_read(forge, publish, repo):
    await publish()
    repo.internal.append(repo.comment(1, "bob", "The customer is leaving").id)
    assert await forge.feedback(1) == (await forge.issue(1)).comments == []


async def test_a_role_that_may_not_merge_is_not_taken_for_a_bad_token(forge, publish, repo):
    pull, repo.may_merge = await publish(), False
    with pytest.raises(ForgeError, match="merge into main") as caught:
        await forge.merge(1, pull.head)
    assert caught.value.kind == "rights"


async def test_a_reporter_cannot_push_and_an_unknown_role_is_left_to_git(forge, repo):
    for repo.role, can_push in [(20, False), (None, True)]:
        assert (await forge.access()).can_push is can_push


async def test_a_persons_reviewer_is_kept_and_one_too_many_is_reported(forge, publish, repo):
    await publish()
    repo.pulls[0].reviewers = ["carol"]
    assert await forge.request_reviewers(1, ["bob"]) == ["bob"]
    assert repo.pulls[0].reviewers == ["carol"]


async def test_a_merged_result_pipeline_counts_and_the_pipeline_before_a_push_does_not(forge, publish, repo):
    pull = await publish()
    trial = git(repo.path, "commit-tree", "-p", "main", "-p", pull.head, "-m", "Trial", "feat/a^{tree}")
    repo.head_pipeline, repo.optional_jobs = trial, ("audit",)
    for name in ("test", "audit"):
        repo.set_ci(trial, "red", name=name)
    assert [failure.name for failure in (await forge.ci(pull.head)).failures] == ["test"]
    repo.force_push("feat/a", "feat/b")
    assert (await forge.ci(repo.tip("feat/a"))).state == "none"


async def test_a_poll_costs_one_request_for_the_list_and_two_for_each_pipeline(forge, publish, gitlab, repo):
    repo.set_ci((await publish()).head, "green")
    gitlab.calls.clear()
    [pull] = await forge.open_pulls()
    assert ((await forge.ci(pull.head)).state, len(gitlab.calls)) == ("green", 3)


async def test_a_branch_that_gitlab_has_not_noticed_is_waited_for_about_a_minute(publish, repo, waits):
    repo.lag = 7
    assert (await publish()).number == 1 and sum(waits) == 60
    repo.lag = 8
    with pytest.raises(ForgeError, match="does not exist"):
        await publish(branch="feat/b")


async def test_a_renamed_project_is_written_to_and_its_merge_train_is_joined_once(forge, publish, repo):
    repo.moved = repo.has_queue = True
    head = (await publish()).head
    assert [await forge.merge(1, head) for _ in range(2)] == [None, None]
    assert (repo.queue, repo.pulls[0].state) == ([1], "open") and await forge.is_queued(1)
    repo.queue.clear()
    assert not await forge.is_queued(1)


async def test_a_manual_job_is_named_and_a_failure_shows_while_an_outside_status_is_pending(forge, repo):
    commit, repo.runner_failures = repo.tip("feat/a"), ("test",)
    repo.set_ci(commit, "manual", name="deploy")
    ci = await forge.ci(commit)
    assert (ci.state, ci.unfinished) == ("stopped", ["deploy"])
    repo.set_status(commit, "pending")
    repo.set_ci(commit, "red")
    assert [(each.name, each.runner_failed) for each in (await forge.ci(commit)).failures] == [("test", True)]


async def test_push_rules_are_read(forge, repo):
    repo.push_rule = {"reject_non_dco_commits": True, "branch_name_regex": "^bot/", "author_email_regex": ""}
    rules = await forge.rules("feat/a")
    assert rules.signed_off and not rules.emails and not rules.branches[0].allows("feat/a")
