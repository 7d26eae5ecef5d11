import asyncio

import pytest

from bot.forges import ForgeError, Token
from tests.servers.github.repo import git


async def test_publishing_opens_a_pull_request(publish, repo):
    opened = await publish()
    assert (opened.number, opened.url, opened.state, opened.draft) == (1, f"{repo.url}/pull/1", "open", False)
    [pull] = repo.pulls
    assert (pull.head, pull.base, pull.title, pull.body) == ("feat/a", "main", "Add a", "Why")


async def test_publishing_again_updates_that_branchs_pull_request(publish, repo):
    await publish()
    await publish(branch="feat/b", title="Add b")
    assert (await publish(title="Better", body="New")).number == 1
    assert [(pull.title, pull.body) for pull in repo.pulls] == [("Better", "New"), ("Add b", "Why")]


async def test_a_pull_request_that_a_person_retargeted_is_not_doubled(publish, repo):
    await publish()
    repo.pulls[0].base = "feat/b"
    await publish()
    assert [pull.base for pull in repo.pulls] == ["feat/b"]


async def test_draft_state_follows_both_ways(publish, repo):
    for draft in (True, False, True):
        assert (await publish(draft=draft)).draft is draft
        assert [pull.draft for pull in repo.pulls] == [draft]


async def test_without_drafts_the_title_carries_the_mark(publish, repo):
    repo.drafts = False
    for draft, title in [(True, "[Draft] Add a"), (False, "Add a"), (True, "[Draft] Add a")]:
        assert not (await publish(draft=draft)).draft
        assert [pull.title for pull in repo.pulls] == [title]


@pytest.mark.parametrize("drafts", [True, False])
async def test_a_create_whose_reply_is_lost_makes_one_pull_request(publish, github, repo, drafts):
    repo.drafts = drafts
    github.fail("create_pull", "lost", times=2)
    assert (await publish(draft=True)).number == 1
    assert [pull.title for pull in repo.pulls] == ["Add a" if drafts else "[Draft] Add a"]


async def test_a_create_that_lands_on_the_last_attempt_is_found(publish, github, repo):
    github.fail("create_pull", "500", times=3)
    github.fail("create_pull", "lost")
    assert (await publish()).number == len(repo.pulls) == 1


async def test_publishing_twice_at_once_makes_one_pull_request(publish, repo):
    first, second = await asyncio.gather(publish(), publish())
    assert first == second
    assert len(repo.pulls) == 1


async def test_long_text_is_cut_to_githubs_limits(publish, repo):
    repo.drafts = False
    await publish(title="长\n" * 300, body="文" * 70_000, draft=True)
    [pull] = repo.pulls
    assert (len(pull.title), len(pull.body)) == (256, 65_536)
    assert pull.title.startswith("[Draft] 长 长")
    assert "was cut" in pull.body


async def test_an_empty_change_is_refused_with_githubs_reason(publish, repo):
    git(repo.path, "branch", "same", "main")
    with pytest.raises(ForgeError, match="No commits between main and same") as caught:
        await publish(branch="same")
    assert caught.value.kind == "refused"


async def test_a_merged_pull_request_is_left_alone_and_a_new_one_opens(publish, forge, repo):
    await publish()
    repo.merge(1)
    assert git(repo.path, "show", "main:a") == "a"
    assert (await forge.pull_request(1)).state == "merged"
    assert (await publish()).number == 2
    repo.close(2)
    assert (await forge.pull_request(2)).state == "closed"


async def test_an_unknown_pull_request_is_none_but_an_unseen_repo_is_an_error(forge, connect, github):
    assert await forge.pull_request(9) is None
    with pytest.raises(ForgeError, match="acme/gone") as caught:
        await connect(f"{github.url}/acme/gone", Token(github.token)).pull_request(1)
    assert caught.value.kind == "missing"


async def test_a_transferred_repo_is_followed(publish, github, repo):
    github.transfer(repo, "newco/shop")
    await publish()
    await publish(title="Better")
    assert [pull.title for pull in repo.pulls] == ["Better"]


async def test_one_bad_reviewer_does_not_lose_the_others(publish, forge, repo):
    await publish()
    assert await forge.request_reviewers(1, ["bob", "stranger", "carol"]) == ["stranger"]
    assert repo.pulls[0].reviewers == ["bob", "Carol"]
