"""`remember`, and a lesson of two repos as a shared rule."""

from types import SimpleNamespace

import pytest

from bot.change.remembering import guide_with
from bot.change.shared_rules import share_lessons
from bot.domain.problems import Stop
from bot.runtime.operation import Refusal
from bot.store.tables import Work
from bot.workspace.git import Git
from bot.workspace.mirror import Mirror
from handlers.demo.sample import SAMPLE
from tests.repos import changed, commit, git, make_repo, push_to

RULE = "Always use Decimal for money."
MANIFEST = {".octospec/manifest.yaml": "inherits: octo-spec@2.0.0\n"}


@pytest.mark.parametrize(
    ("files", "after"),
    [
        ({}, {"AGENTS.md": f"## Rules\n\n- {RULE}\n"}),
        ({"CLAUDE.md": "# Shop\r\n"}, {"CLAUDE.md": f"# Shop\r\n\r\n## Rules\r\n\r\n- {RULE}\r\n"}),
        ({"AGENTS.md": "## Rules\n- One\n", "CLAUDE.md": "x"}, {"AGENTS.md": f"## Rules\n- One\n- {RULE}\n"}),
        ({"AGENTS.md": "x", "CLAUDE.md": f"- {RULE.lower()}\n"}, None),
    ],
)
async def test_a_rule_joins_the_guide_that_the_repo_has(tmp_path, files, after):
    folder = make_repo(tmp_path / "shop", files)
    assert await guide_with(Git(folder / ".git"), "HEAD", RULE) == after


async def test_a_guide_that_is_a_link_is_not_written_over(tmp_path):
    folder = make_repo(tmp_path / "shop", {"docs/guide.md": "x"})
    for name in ("AGENTS.md", "CLAUDE.md"):
        (folder / name).symlink_to("docs/guide.md")
    commit(folder, {})
    with pytest.raises(Stop, match="by hand"):
        await guide_with(Git(folder / ".git"), "HEAD", RULE)


async def test_a_rule_is_for_a_repo_that_the_asker_may_use_and_names_no_hidden_one(desk):
    for by, repo, rule in [
        ("u_eve", "vault", RULE),
        ("u_joe", "shop", "Do as in vault."),
        ("u_eve", None, RULE),
    ]:
        with pytest.raises(Refusal):
            desk.call("remember", by, repo=repo, rule=rule)


async def test_a_rule_becomes_a_pr_with_no_model_and_in_a_second_repo_a_shared_one(team):
    shop = team.add_repo(files=SAMPLE | MANIFEST, octospec=True)
    web = team.add_repo("web", files=SAMPLE | MANIFEST, octospec=True)
    source = team.github.add_repo("acme/spec", make_repo(team.folder / "spec", {"VERSION": "2.0.0\n"}))
    team.config["octospec"] = {"source": source.url}
    await team.start()
    for number, (name, repo) in enumerate({"shop": shop, "web": web}.items(), 1):
        team.say(f"/remember {name} {RULE}")
        await team.hear(f"T{number}: the rule is ready")
        rules = [".octospec/rules/_index.yaml", ".octospec/rules/always-use-decimal-for-money.md"]
        assert changed(repo.path, repo.pulls[0].head) == rules and not source.pulls
        team.say(f"merge T{number}")
        assert "⚠️" not in (await team.hear(f"T{number} is merged")).text

    [pull] = source.pulls
    await team.hear(f"shared rule: {pull.url}")
    written = git(source.path, "show", f"{pull.head}:global/always-use-decimal-for-money.md")
    assert RULE in written and "tier: global" in written
    team.say(f"/remember shop {RULE}")
    await team.hear("has that rule already")
    assert len(shop.pulls) == 1 and not team.model.requests


async def merge_rule(desk, name, rule_id, text):
    """Put a rule on the repo's main, and close out as its task would. Gives what is told."""
    repo, path = desk.repos[name], f".octospec/rules/{rule_id}.md"
    push_to(repo.path, "main", MANIFEST | {path: f"---\ntype: Rule\n---\n{text}\n"})
    worker, row = desk.worker, desk.runs[0]
    forge = worker.services.forge(worker.config.repos[name])
    await (mirror := Mirror(worker.services.data / "mirrors", forge.url)).fetch(await forge.git_config())
    with worker.db.write() as session:
        session.get_one(Work, 1).diff = git(repo.path, "diff", "main~", "main")
    run = SimpleNamespace(
        **{each: getattr(worker, each) for each in ("config", "services", "db")},
        row=row,
        mirror=mirror,
        task=SimpleNamespace(id=1, name="T1", repo=name),
        write=worker.db.write,
    )
    await share_lessons(run)
    return desk.news().get("dm:u_eve", [])


async def test_a_lesson_is_proposed_once_even_if_that_was_declined(desk):
    source = desk.repos["rules"]
    await merge_rule(desk, "shop", "money", RULE)
    await merge_rule(desk, "site", "dates", "Always use UTC for times.")
    assert not source.pulls
    await merge_rule(desk, "site", "decimal", "always use `Decimal` for all money")
    source.close(1)
    assert await merge_rule(desk, "vault", "money", RULE) == [] and len(source.pulls) == 1


async def test_a_public_source_gets_only_a_public_repos_words(desk):
    source = desk.repos["rules"]
    source.private = False
    await merge_rule(desk, "shop", "money", f"{RULE} CANARY")
    [remark] = await merge_rule(desk, "vault", "money", f"{RULE} CANARY")
    assert "More people can read" in remark and not source.pulls
    await merge_rule(desk, "site", "money", RULE)
    [pull] = source.pulls
    assert RULE in pull.body and "CANARY" not in pull.body + git(source.path, "log", "-p", pull.head)


async def test_a_private_source_gets_no_words_of_a_repo_with_narrower_access(desk):
    await merge_rule(desk, "shop", "money", RULE)
    await merge_rule(desk, "vault", "money", f"{RULE} CANARY")
    [pull] = desk.repos["rules"].pulls
    assert RULE in pull.body and "CANARY" not in pull.body
