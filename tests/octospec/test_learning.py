from datetime import UTC, datetime

import pytest

from bot.octospec import Learning, Rule, applying, land_learning, lint, read_spec

INDEX = ".octospec/rules/_index.yaml"
LESSON = Learning(id="Cents", title="金额: 用分", rule="Keep money in cents.", paths=["**/pay*.go"])


async def land(git, learning=LESSON, pending=False, inherited=()):
    spec = await read_spec(git, "HEAD", inherited)
    at = datetime(2026, 7, 2, tzinfo=UTC)
    return await land_learning(git, "HEAD", spec, learning, task_slug="fix", at=at, pending=pending)


@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["lf", "crlf"]
)
@pytest.mark.parametrize(
    "old",
    [
        "",
        "# only a comment",
        "rules: []\n# 说明\n#  - id: sample\n",
        "rules: []  # none yet\nowner: x\n",
        "rules: [\n  # none yet\n]\n",
        "rules:\n# none yet\nowner: x\n",
        "rules:",
        "{rules: []}",
        "rules:\n- id: a  # first\n  priority: 9\n\n# the end\n",
        "---\nrules:\n    -   id: a\n        inject_when:\nowner: x\n...\n",
        "rules:\n  - id: a\n    summary: |\n      # part of it\nowner: x",
        "base: &base {priority: 3}\nrules: &all\n  - id: a\n    <<: *base",
        "rules:\n  - {id: a}\n",
        "rules: [{id: a}, {id: b}]  # two\n",
        "rules: [\n  {id: a}  # first\n]\n",
        "rules: [\n  {id: a},\n]\n",
    ],
)
async def test_the_index_gains_an_entry_and_loses_nothing(repo, old, saved):
    git = repo({INDEX: saved(old)})
    before = await read_spec(git, "HEAD")
    name, files = await land(git)

    *kept, new = (await read_spec(repo(files), "HEAD")).rules
    assert kept == before.rules
    assert (name, new.id, new.title, new.load_bearing) == ("cents", "cents", LESSON.title, False)
    assert LESSON.rule in new.text and applying([new], ["api/pay.go"], [])
    remaining = iter(files[INDEX])
    assert all(character in remaining for character in saved(old).replace(" []", ""))
    assert files[INDEX].count("\r\n") == (files[INDEX].count("\n") if "\r" in saved(old) else 0)
    assert lint({path: text.encode() for path, text in files.items()}) == []


async def test_the_entry_goes_before_the_comments_that_end_the_file(repo):
    _, files = await land(repo({INDEX: "rules:\n- id: a\n\n# the end\n"}))
    assert files[INDEX].startswith("rules:\n- id: a\n- id: cents\n  priority: 50\n")
    assert files[INDEX].endswith("touches: []\n\n# the end\n")


async def test_a_first_index_keeps_the_rules_that_had_none(repo):
    git = repo({".octospec/rules/a.md": "---\ntype: Rule\nload_bearing: true\n---\nOld."})
    before = await read_spec(git, "HEAD")
    _, files = await land(git)
    assert INDEX in files and (await read_spec(repo(files), "HEAD")).rules[:-1] == before.rules


async def test_no_rule_is_replaced(repo):
    git = repo({INDEX: "rules: [{id: cents}]", ".octospec/rules/Cents-2.md": "Retired."})
    assert (await land(git, inherited=[Rule(id="cents-3", source="global")]))[0] == "cents-4"
    assert (await land(git, LESSON.model_copy(update={"id": "../security"})))[0] == "security-2"


@pytest.mark.parametrize("pending", [False, True])
async def test_the_same_lesson_lands_once(repo, pending):
    _, files = await land(repo({}), pending=pending)
    assert (list(files) == [".octospec/learnings/pending/cents.md"]) == pending
    assert await land(repo(files), LESSON.model_copy(update={"id": "again"}), pending) is None


async def test_an_index_that_is_a_link_is_not_overwritten(repo, folder):
    repo({"shared.yaml": "rules: []", ".octospec/rules/.gitkeep": ""})
    (folder / INDEX).symlink_to("../../shared.yaml")
    assert list((await land(repo({})))[1]) == [".octospec/learnings/pending/cents.md"]
