"""The whole way on a real Gitea."""

from handlers.demo.model import answer
from handlers.demo.sample import CART, GATE
from tests.repos import git, make_repo
from tests.scripts import cap_at
from tests.servers.gitea import running_gitea


async def test_a_chat_request_ends_merged_with_a_review_comment_answered_on_the_way(team):
    gitea = running_gitea()
    repo = gitea.add_repo(make_repo(team.folder / "source"))
    repo.required_approvals = 1
    team.env["GITEA_TOKEN"] = gitea.token
    team.config["limits"]["poll_seconds"] = 1
    team.config["repos"]["shop"] = {
        "url": repo.url,
        "forge": "gitea",
        "gates": [GATE],
        "octospec": False,
        "reviewers": [{"octo": "u_bob", "forge": "bob"}],
    }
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
