import pytest

from bot.forges import ForgeError
from tests.servers.github.repo import git


async def refusal(call):
    with pytest.raises(ForgeError) as caught:
        await call
    assert caught.value.kind == "refused"
    return str(caught.value)


async def test_a_merge_happens_once_even_if_its_answer_is_lost(host, forge, repo, pull):
    start = repo.tip("main")
    host.fail("merge", "lost")
    merged = await forge.merge(pull.number, pull.head)
    assert merged == repo.tip("main") == await host.connect().merge(pull.number, pull.head)
    assert git(repo.path, "rev-list", f"{start}..main") == merged
    assert (await forge.pull_request(pull.number)).merge_commit == merged


async def test_a_head_that_moved_is_not_merged_nor_later_claimed(forge, repo, pull):
    repo.force_push("feat/a", "feat/b")
    await refusal(forge.merge(pull.number, pull.head))
    assert (await forge.pull_request(pull.number)).state == "open"
    repo.merge(pull.number)
    assert "already merged" in await refusal(forge.merge(pull.number, pull.head))


async def test_a_missing_approval_is_refused_in_the_forges_words(forge, repo, pull):
    repo.required_approvals = 1
    repo.review(pull.number, "eve", "", "approved")
    assert "approv" in await refusal(forge.merge(pull.number, pull.head))
    repo.review(pull.number, "bob", "", "approved")
    assert await forge.merge(pull.number, pull.head) == repo.tip("main")


async def test_a_closed_pull_request_is_not_merged(forge, repo, pull):
    repo.close(pull.number)
    await refusal(forge.merge(pull.number, pull.head))


async def test_a_ticket_is_opened_once_for_a_key_even_after_it_is_closed(host, forge, repo):
    host.fail("ticket", "lost")
    url = await forge.open_ticket("Redesign", "文" * 70_000, key="T1")
    repo.close(repo.issues[0].number)
    assert await host.connect().open_ticket("Redesign", "Other words", key="T1") == url
    other = await forge.open_ticket("Another", "Why", key="T2")
    assert [(issue.title, issue.url) for issue in repo.issues] == [("Redesign", url), ("Another", other)]
    assert (await forge.issue(repo.issues[1].number)).body == "Why"


async def test_there_is_no_ticket_where_issues_are_off(forge, repo):
    repo.has_issues = False
    assert await forge.open_ticket("Redesign", "Why", key="T1") is None


async def test_an_issue_or_a_pull_request_is_read_with_its_comments(forge, repo, pull):
    added = repo.add_issue("Crash", "On login")
    repo.comment(added.number, "eve", "Me too")
    issue = await forge.issue(added.number)
    assert (issue.url, issue.title, issue.body) == (added.url, "Crash", "On login")
    assert issue.comments == [("eve", "Me too")]
    assert (await forge.issue(pull.number, pull=True)).title == "Add a"
    assert await forge.issue(99) is None


async def test_a_huge_issue_is_cut_and_says_so(forge, repo):
    number = repo.add_issue("Crash", "x" * 60_000).number
    for index in range(35):
        repo.comment(number, "eve", f"{index} " + "y" * 9_000)
    issue = await forge.issue(number)
    assert len(issue.model_dump_json()) < 85_000
    assert issue.body.endswith("[The rest is left out]\n\n[Earlier comments left out: 5]")
    assert issue.comments[-1][1].startswith("34 ")
