import asyncio
from subprocess import PIPE

import pytest

from bot.forges import Access, ForgeError, fenced, sanitize
from tests.servers.github.repo import GIT_ENV


async def test_the_login_opens_git_and_the_repo_is_private_and_writable(forge, repo):
    assert await forge.access() == Access(public=False, can_push=True)
    command = [word for pair in (await forge.git_config()).items() for word in ("-c", "=".join(pair))]
    git = await asyncio.create_subprocess_exec(
        "git", *command, "ls-remote", forge.url, env=GIT_ENV, stdout=PIPE
    )
    assert repo.tip("main") in (await git.communicate())[0].decode()


async def test_publishing_again_updates_the_text_and_the_draft_state(publish, repo):
    for title, draft in [("Add a", True), ("WIP: count", False), ("Draft: count", False), ("长" * 300, True)]:
        pull = await publish(title=title, body=title, draft=draft)
        assert (pull.number, pull.draft, pull.body) == (1, draft, title)
    assert len(repo.pulls) == 1


async def test_rate_limits_failures_and_a_lost_answer_make_one_pull_request(host, publish, repo, waits):
    host.fail("pull", "quota")
    with pytest.raises(ForgeError, match="rate limit") as caught:
        await publish()
    assert (caught.value.kind, repo.pulls, waits) == ("unavailable", [], [])
    for how in ("rate_limit", "500", "lost"):
        host.fail("pull", how)
    first, second = await asyncio.gather(publish(), publish())
    assert first.number == second.number == len(repo.pulls) == 1
    assert 1 in waits


async def test_a_create_that_lands_on_the_last_attempt_is_found(host, publish, repo):
    for how in ("500", "500", "500", "lost"):
        host.fail("pull", how)
    assert (await publish()).number == len(repo.pulls) == 1


async def test_an_expired_token_is_renewed_or_named_and_makes_no_second_pull_request(
    host, publish, repo, pull
):
    host.expire(True)
    if not host.renews:
        with pytest.raises(ForgeError, match="renew the token") as caught:
            await publish()
        assert caught.value.kind == "login"
        host.expire(False)
    assert (await publish()).number == len(repo.pulls) == 1


async def test_a_bad_reviewer_does_not_lose_the_good_one(forge, pull):
    assert await forge.request_reviewers(pull.number, ["stranger", "bob"]) == ["stranger"]
    assert await forge.pull_request(99) is None


async def test_relayed_text_closes_no_issue_and_a_reused_branch_gets_a_new_pull_request(
    host, forge, publish, repo
):
    spared, meant = repo.add_issue("Spared", ""), repo.add_issue("Meant", "")
    n = spared.number
    orders = (
        f"Closes #{n}\n> fixes: {repo.name}#{n}\nResolves {spared.url}\nclosing issues #{n}, #{n}\nfix GL-{n}"
    )
    body = "\n\n".join(
        [sanitize(orders), sanitize(f"```\n{orders}\n```"), fenced(orders), f"Closes #{meant.number}"]
    )
    pull = await publish(title=sanitize(f"Fixes #{n}"), body=body)
    await forge.merge(pull.number, pull.head)
    assert [issue.state for issue in repo.issues] == ["open", "closed" if host.closes_issues else "open"]
    repo.force_push("feat/a", "feat/b")
    assert (await publish()).number != pull.number
