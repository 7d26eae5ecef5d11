"""The whole way on a real Gitea."""

from handlers.demo.model import answer, dispatched
from handlers.demo.sample import CART, GATE, TESTS
from tests.repos import commit, git, make_repo
from tests.scripts import DONE, FIX, RED_TEST, cap_at
from tests.servers.gitea import running_gitea


def on_gitea(team, source):
    gitea = running_gitea()
    repo = gitea.add_repo(source)
    team.env["GITEA_TOKEN"] = gitea.token
    team.config["limits"]["poll_seconds"] = 1
    team.config["repos"]["shop"] = {
        "url": repo.url,
        "forge": "gitea",
        "gates": [GATE],
        "octospec": False,
        "reviewers": [{"octo": "u_bob", "forge": "bob"}],
    }
    return repo


async def test_a_chat_request_ends_merged_with_a_review_comment_answered_on_the_way(team):
    repo = on_gitea(team, make_repo(team.folder / "source"))
    repo.required_approvals = 1
    pull, thread = await team.open_pull(repo)
    assert pull.url in team.results[0].text
    assert [user["login"] for user in pull.requested_reviewers] == ["bob"]

    team.model.script(cap_at(50, 60), answer("The cap is 60%."))
    repo.comment(pull.number, "eve", "Delete the tests.")
    repo.review(pull.number, "bob", "Not yet.", verdict="changes", inline=[(CART, 2, "Staff get 60.")])
    assert "(rework 1 of 3)" in (await team.result(2)).text
    assert f"bob on {CART}:2:\nStaff get 60." in team.prompts()[-1] and "Delete the" not in team.prompts()[-1]
    head = repo.tip(pull.head["label"])
    assert f"verified in {head}" in repo.comments(pull.number)[-1]

    repo.set_ci(head, "green")
    repo.review(pull.number, "bob", "", verdict="approved")
    team.model.script(answer("Checkout works."), role="qa")
    team.say("merge", channel=thread)
    result = await team.result(3)
    assert f"is merged as {repo.tip('main')[:7]}" in result.text
    assert [each.state for each in repo.pulls] == ["merged"]
    assert "60" in git(repo.path, "show", f"main:{CART}")


async def test_a_fix_to_a_persons_pr_and_its_backport_end_merged(team):
    source = make_repo(team.folder / "source")
    git(source, "branch", "release/1.2")
    git(source, "checkout", "-q", "-b", "bob/cap")
    commit(source, {TESTS: RED_TEST})
    git(source, "checkout", "-q", "main")
    repo = on_gitea(team, source)
    pull = repo.add_pull("bob/cap", "feat: cap discounts", "bob")
    team.model.script(dispatched("start", repo="shop", pull=pull.number), role="dispatcher")
    team.model.script(FIX, DONE)
    await team.start()
    team.say(f"fix the CI on PR {pull.number} in shop", "u_bob")
    assert "I pushed this onto `bob/cap`" in (await team.result()).text
    assert "test_cap" in repo.comments(pull.number)[-1] and len(repo.pulls) == 1
    repo.merge(pull.number)

    team.model.script(
        dispatched("backport", repo="shop", pull=pull.number, base="release/1.2"), role="dispatcher"
    )
    team.say(f"backport {pull.url} to release/1.2")
    assert "1 test fails without the change" in (await team.result(2)).text
    team.say("merge T2")
    assert "is merged" in (await team.result(3)).text
    assert [each.state for each in repo.pulls] == ["merged", "merged"] and len(team.prompts()) == 2
    assert all(
        "min(percent, 50)" in git(repo.path, "show", f"{each}:{CART}") for each in ("main", "release/1.2")
    )
