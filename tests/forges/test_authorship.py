import subprocess

import pytest

from bot.change.authorship import Committer, check_rules, check_signing, choose_committer
from bot.config.model import Identity
from bot.domain.problems import Stop
from bot.forges import PushRules
from bot.workspace.git import Git

BOT = Committer(name="Bot", email="bot@acme.test")


@pytest.mark.parametrize(
    ("rule", "parameters", "named"),
    [
        ("required_signatures", {}, "identity.signing_key"),
        ("commit_author_email_pattern", {"operator": "ends_with", "pattern": "@corp.test"}, "identity.email"),
        ("branch_name_pattern", {"operator": "regex", "pattern": "^feat", "negate": True}, "branch_prefix"),
    ],
)
async def test_a_rule_that_would_refuse_the_push_names_its_remedy(
    forge, repo, tmp_path, rule, parameters, named
):
    repo.rules = [{"type": rule, "parameters": parameters}]
    rules = await forge.rules("feat/a")
    with pytest.raises(Stop, match=named):
        check_rules(rules, BOT, "feat/a", None)
    check_rules(rules, Committer(name="Bot", email="bot@corp.test"), "bot/feat/a", tmp_path)


async def test_the_config_comes_before_the_login_and_the_rules(forge, repo):
    async def chosen(**identity):
        rules = PushRules(signed_off=True)
        return await choose_committer(Identity(**identity), forge, rules, Git(repo.path), repo.tip("main"))

    usual = await chosen(name="Bot")
    assert (usual.name, usual.sign_off) == ("Bot", True) and "+octo-code-bot@users.noreply" in usual.email
    assert await chosen(name="Bot", email=BOT.email, sign_off=False) == BOT


async def test_a_key_that_cannot_sign_is_found_before_any_work(repo, tmp_path):
    key, git = tmp_path / "key", Git(repo.path)
    with pytest.raises(Stop, match="can't sign"):
        await check_signing(key, BOT, git, repo.tip("main"))
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    await check_signing(key, BOT, git, repo.tip("main"))
