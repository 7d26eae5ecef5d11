import pytest


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
async def test_a_pull_request_starts_at_its_merge_base_before_and_after_it_is_merged(forge, repo, method):
    start = repo.tip("main")
    repo.merge(repo.add_pull("feat/b", "Add b", "bob").number)
    number = repo.add_pull("feat/a", "Add a", "bob").number
    assert (await forge.pull_request(number)).start == start != repo.tip("main")
    repo.merge(number, method)
    assert (await forge.pull_request(number)).start == start


async def test_a_pull_request_from_a_fork_says_so(forge, repo, pull):
    forked = repo.add_fork_pull("feat/b", "bob")
    assert [each.from_fork for each in await forge.open_pulls()] == [False, True]
    assert (await forge.pull_request(forked.number)).from_fork


async def test_only_a_protected_branch_is_said_to_be(forge, repo):
    repo.required_approvals = 1
    assert [await forge.is_protected(name) for name in ("main", "feat/a", "gone")] == [True, False, False]
