"""The four phases in a repo that follows octo-spec, and onboarding one that doesn't."""

from ruamel.yaml import YAML

from handlers.demo.model import answer, bash
from handlers.demo.sample import GATE, SAMPLE
from tests.repos import branches, changed, git, make_repo
from tests.scripts import DONE, FIX, HONEST, REQUEST, TEST, plan

INDEX = """\
# Ours. Keep this comment.
rules:
  - {id: cents, priority: 90, load_bearing: true, inject_when: {paths: ["shop/**"]}}
  - {id: testing, priority: 50, inject_when: {paths: ["tests/**"]}}
  - {id: web, priority: 50, inject_when: {paths: ["web/**"]}}
"""
LESSON = {
    "id": "Cap Everything!",
    "title": "Cap",
    "rule": "Every percentage has a cap.",
    "paths": ["shop/**"],
}


def rule(text):
    return f"---\ntype: Rule\n---\n{text}\n"


def onboarded(version, more=""):
    return {
        **SAMPLE,
        ".octospec/manifest.yaml": f"inherits: octo-spec@{version}\nverify:\n  gate: [{GATE}]\n{more}",
        ".octospec/rules/_index.yaml": INDEX,
        **{
            f".octospec/rules/{name}.md": rule(f"The text of {name}.") for name in ("cents", "testing", "web")
        },
    }


async def test_rules_reach_the_engine_and_the_bot_writes_the_papers_and_lands_the_lesson(team):
    template = "## Summary\n<!-- what -->\n\n## Checklist\n- [ ] I told support\n"
    files = {**onboarded("1.2.0"), ".github/PULL_REQUEST_TEMPLATE.md": template}
    repo = team.add_repo(files=files, gates=[], octospec=True)
    everywhere = (
        "---\ntype: Rule\nid: security\npriority: 95\ninject_when: {paths: ['**']}\n---\nThe global text.\n"
    )
    source = make_repo(team.folder / "octo-spec", {"VERSION": "1.2.0\n", "global/security.md": everywhere})
    team.config["octospec"] = {"source": str(source)}
    team.model.script(plan(files=["shop/cart.py"], out_of_scope=["Rounding"]), role="planner")
    forged = bash(
        "cd .octospec; mkdir -p tasks/cap-discounts-at-50; echo x > tasks/cap-discounts-at-50/brief.md"
    )
    team.model.script(FIX, TEST, forged, answer("Capped.", subject="cap it", learning=LESSON), DONE)
    await team.start()
    team.say(REQUEST)

    assert "rule added: cap-everything" in (await team.result()).text
    first, last = team.prompts()[0], team.prompts()[-1]
    assert (
        "The text of cents." in first and "The global text." in first and "The text of testing." not in first
    )
    assert "The text of testing." in last and "The text of web." not in last

    [pull], papers = repo.pulls, ".octospec/tasks/cap-discounts-at-50"
    context = YAML(typ="safe").load(git(repo.path, "show", f"{pull.head}:{papers}/context.yaml"))
    assert {(each["id"], each["source"]) for each in context["injected"]} == {
        *[("cents", "repo"), ("security", "global"), ("testing", "repo")]
    }
    brief = git(repo.path, "show", f"{pull.head}:{papers}/brief.md")
    assert all(words in brief for words in ("80% off 1000 gives 500", "Rounding", "cents"))
    assert ".octospec/journal/shared/cap-discounts-at-50.md" in changed(repo.path, pull.head)
    lesson = changed(repo.path, pull.head, f"{pull.head}^")
    assert lesson == [".octospec/rules/_index.yaml", ".octospec/rules/cap-everything.md"]
    assert git(repo.path, "show", f"{pull.head}:{lesson[0]}").startswith(INDEX)
    assert all(
        part in pull.body for part in ("- [ ] I told support", f"{papers}/brief.md", "passes with it: `")
    )
    assert "🚩" not in pull.body


async def test_version_2_1_gets_a_red_commit_a_scoped_shell_and_a_staged_lesson(team):
    files = onboarded("2.1.0", "  tools: [sed, printf]\n")
    repo = team.add_repo(files=files, gates=[], octospec=True, learnings="pending")
    team.model.script(plan(files=["shop/cart.py", "tests/test_cart.py"]), role="planner")
    outside = bash('python3 -c \'open("stray.txt", "w")\'')
    team.model.script(outside, bash(GATE), FIX, TEST, answer("Capped.", subject="cap it", learning=LESSON))
    await team.start()
    team.say(REQUEST)

    assert "lesson staged" in (await team.result()).text and "Ran 2 tests" in team.prompts()[-1]
    head = repo.pulls[0].head
    subjects = git(repo.path, "log", "--reverse", "--format=%s", f"main..{head}").splitlines()
    assert subjects == ["red: cap-discounts-at-50", "feat: cap it", "docs: stage the rule cap-everything"]
    paths = changed(repo.path, head)
    assert changed(repo.path, f"{head}~2") == ["tests/test_cart.py"] and "stray.txt" not in paths
    assert (
        ".octospec/tasks/cap-discounts-at-50/spec.md" in paths and ".octospec/rules/_index.yaml" not in paths
    )


async def test_a_request_waits_for_onboarding_and_goes_on_once_that_is_merged(team):
    repo = team.add_repo(files={**SAMPLE, "Makefile": f"test:\n\t{GATE}\n"}, gates=[], octospec=True)
    team.model.script(*HONEST)
    await team.start()
    team.say(REQUEST)
    await team.hear("@octo-code onboard shop")
    assert branches(repo.path) == ["main"] and not team.engine_calls

    team.say("onboard shop")
    assert "onboarding of shop is ready" in (await team.result()).text
    manifest = git(repo.path, "show", f"{repo.pulls[0].head}:.octospec/manifest.yaml")
    assert YAML(typ="safe").load(manifest)["verify"]["gate"] == ["make test"]
    repo.merge(1)

    assert "`make test` on" in (await team.hear("T1 is ready for review")).text
    context = git(repo.path, "show", f"{repo.pulls[1].head}:.octospec/tasks/cap-discounts-at-50/context.yaml")
    assert "injected: []" in context
