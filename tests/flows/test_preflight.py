"""What is wrong before the start reaches the thread, with who can fix it, and costs nothing."""

import pytest

from handlers.demo.sample import SAMPLE
from tests.scripts import HONEST, PLAIN_REQUEST, REQUEST


def expired_key(team, repo):
    team.env["ANTHROPIC_API_KEY"] = "expired-key"


def subscription(team, repo):
    del team.env["ANTHROPIC_API_KEY"]
    team.env["CLAUDE_CODE_OAUTH_TOKEN"] = "made-up"


def no_bubblewrap(team, repo):
    team.env["PATH"] = team.env["PATH"].split(":")[0]
    del team.env["OCTO_CODE_TOOLS_DIR"]
    team.config["tools"] = {"mirror": f"{team.octo.url}/no-channel"}


def read_only(team, repo):
    repo.can_push = False


def no_token(team, repo):
    del team.env["GITHUB_TOKEN"]


def setting(**changes):
    return lambda team, repo: team.config["repos"]["shop"].update(changes)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (expired_key, "refused the key"),
        (subscription, "a Claude subscription"),
        (no_bubblewrap, "bubblewrap, is not installed"),
        (no_token, "set GITHUB_TOKEN"),
        (setting(url="/nowhere/shop.git", forge="git"), "can't be reached"),
        (setting(base="a..b"), "`a..b` is not a valid branch name"),
        (read_only, "write access"),
        (setting(gates=["no-such-tool"]), "no-such-tool: not found"),
        (setting(setup="echo no such package; exit 1"), "no such package"),
    ],
)
async def test_the_first_failure_is_told(team, spoil, words):
    spoil(team, team.add_repo())
    await team.start()
    team.say(PLAIN_REQUEST)

    result = await team.result()
    assert words in result.text and ("operator" in result.text or "admin" in result.text)
    assert not team.model.requests and not list(team.data.glob("runs/*"))


async def test_gates_come_from_the_manifest_of_the_base_commit(team):
    manifest = "verify:\n  gate: [python3 -m unittest -v]\n"
    team.add_repo(files={**SAMPLE, ".octospec/manifest.yaml": manifest}, gates=[], octospec=True)
    team.model.script(*HONEST)
    await team.start()
    team.say(REQUEST)

    assert "`python3 -m unittest -v` on" in (await team.result()).text


async def test_a_github_app_can_stand_in_for_a_token(team):
    repo = team.add_repo()
    del team.env["GITHUB_TOKEN"]
    app, key = team.github.add_app()
    team.env |= {"GITHUB_APP_ID": str(app), "GITHUB_APP_PRIVATE_KEY": key}
    team.model.script(*HONEST)
    await team.start()
    team.say(REQUEST)

    assert (await team.result()).text.startswith("✅") and len(repo.pulls) == 1
