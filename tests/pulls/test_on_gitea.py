"""From mentions alone to a merge, on a real Gitea and with no model."""

from tests.flows.test_gitea import on_gitea
from tests.repos import git, make_repo
from tests.team import until


async def test_a_rule_is_asked_for_retitled_and_merged_when_green_on_the_forge(team):
    repo = on_gitea(team, make_repo(team.folder / "source"))
    issue = repo.add_issue("Money is a float", "").number
    await team.start()

    async def ask(number, text, answer):
        repo.comment(number, "bob", f"@octo-code-bot {text}")
        await until(lambda: any(answer in each for each in repo.comments(number)), answer)

    await ask(issue, "/remember shop Always use Decimal.", "the rule is ready")
    [pull] = repo.pulls
    await ask(pull.number, "retitle T1 docs: use Decimal", "is now titled")
    repo.set_ci(pull.head["sha"], "pending")
    await ask(pull.number, "merge when green", "not merged yet")
    assert [(each.title, each.state) for each in repo.pulls] == [("docs: use Decimal", "open")]

    repo.await_checks()
    repo.set_ci(pull.head["sha"], "green")
    await until(lambda: any("T1 is merged" in each for each in repo.comments(pull.number)))
    assert "- Always use Decimal." in git(repo.path, "show", "main:CLAUDE.md") and not team.model.requests
