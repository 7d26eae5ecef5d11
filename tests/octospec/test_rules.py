import shutil

import pytest

from bot.domain.problems import Stop
from bot.octospec import Rule, applying, lint, read_global_rules, read_manifest, read_spec, within_budget
from tests.repos import commit, git, make_repo

MANIFEST, INDEX = ".octospec/manifest.yaml", ".octospec/rules/_index.yaml"
MONEY = "---\ntype: Rule\ntitle: Cents\npriority: 10\ninject_when: {paths: [billing/**]}\n---\nUse cents.\n"


@pytest.mark.parametrize(
    ("text", "pin", "version"),
    [
        ("inherits: octo-spec@1.1.0\nteam: x", "1.1.0", (1, 1, 0)),
        ("version: 1.10", "1.10.0", (1, 10, 0)),
        ("\ufeffpin: v2.1.0-rc.1\r\nverify:\r\n", "2.1.0-rc.1", (2, 1, 0)),
        ("verify: {gate: make}", "2.0.0", (2, 0, 0)),
        ("", "1.2.0", (1, 2, 0)),
    ],
)
async def test_the_pin_is_read_however_it_is_spelled(repo, text, pin, version):
    manifest = await read_manifest(repo({".octospec/manifest.yml": text}, pin=None), "HEAD")
    assert (manifest.pin, manifest.version) == (pin, version)


async def test_gates_and_tools_stay_text(repo):
    manifest = await read_manifest(repo({MANIFEST: "verify: {gate: [true, make], tools: go}"}), "HEAD")
    assert (manifest.gates, manifest.tools) == (["true", "make"], ["go"])


async def test_a_repo_with_no_manifest_is_not_onboarded(repo):
    assert await read_spec(repo({INDEX: "rules: []"}, pin=None), "HEAD") is None


async def test_the_index_decides_and_the_file_fills_in(repo):
    index = (
        "rules:\n- {id: money, priority: 80}\n- {id: gone, summary: 只有摘要, inject_when: {touches: db}}\n"
    )
    files = {INDEX: index, ".octospec/rules/money.md": MONEY, ".octospec/rules/retired.md": MONEY}
    inherited = [Rule(id=name, source="global", touches=[f"{name}-tag"]) for name in ("money", "pr")]
    spec = await read_spec(repo(files), "HEAD", inherited)

    money, gone, pr = spec.rules
    assert (money.source, money.priority, money.paths, money.text) == (
        "repo",
        80,
        ["billing/**"],
        "Use cents.",
    )
    assert (gone.summary, gone.text, pr.source) == ("只有摘要", "", "global")
    assert spec.tags == ["db", "pr-tag"]


async def test_with_no_index_the_rule_files_speak_for_themselves(repo, folder):
    repo({"docs/money.md": MONEY, ".octospec/rules/rule.template.md": MONEY})
    (folder / ".octospec/rules/lost.md").symlink_to("nowhere")
    (folder / ".octospec/rules/money.md").symlink_to("../../docs/money.md")
    [rule] = (await read_spec(repo({}), "HEAD")).rules
    assert (rule.id, rule.priority, rule.path) == ("money", 10, ".octospec/rules/money.md")


@pytest.mark.parametrize(
    ("path", "text", "detail"),
    [
        (MANIFEST, "a: b\nc: d: e", "line 2"),
        (INDEX, "rules:\n- priority: 3", "rules.0.id"),
        (INDEX, "Rules:\n- id: a", "under `rules:`"),
        (INDEX, "rules: [{id: a, inject_when: {paths: '{1..99999}'}}]", "simplify the glob"),
        (".octospec/rules/a.md", "---\ntype: Rule\ntitle: a: b\n---\n", "line 3"),
    ],
)
async def test_a_broken_file_is_named(repo, path, text, detail):
    with pytest.raises(Stop) as stop:
        await read_spec(repo({path: text}), "HEAD")
    assert path in str(stop.value) and detail in str(stop.value)


@pytest.mark.parametrize(
    ("pattern", "file", "applies"),
    [
        ("modules/**/*.go", "modules/a.go", True),
        ("modules/**/*.go", "modules/a/b/c.go", True),
        ("modules/*.go", "modules/a/b.go", False),
        ("**", ".github/.env", True),
        ("README.md", "docs/README.md", False),
        ("README.md", "readme.md", False),
        ("./docs/", "docs/a/b.md", True),
        ("**/*.{ts,tsx}", "a.tsx", True),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", True),
    ],
)
def test_globs_start_at_the_root(pattern, file, applies):
    assert bool(applying([Rule(id="a", paths=[pattern])], [file], [])) == applies


@pytest.mark.parametrize(
    ("item", "applies"),
    [("Auth", True), ("`auth`: tokens expire", True), ("oauth", False), ("no auth", False)],
)
def test_a_tag_alone_brings_a_rule_in(item, applies):
    assert bool(applying([Rule(id="a", touches=["auth"])], [], [item])) == applies


def test_load_bearing_rules_come_first_and_get_the_budget():
    rules = [
        Rule(id="small", priority=1, text="x", paths=["**"]),
        Rule(id="high", priority=99, text="x" * 6, paths=["**"]),
        Rule(id="bearing", priority=5, load_bearing=True, text="x" * 6, paths=["**", "a"], touches=["t"]),
    ]
    assert [rule.id for rule in applying(rules, ["a", "b"], ["t"])] == ["bearing", "high", "small"]
    fitted = [(rule.id, whole) for rule, whole in within_budget(rules, 10)]
    assert fitted == [("bearing", True), ("high", False), ("small", True)]


def release(version, words):
    return {
        "VERSION": f"{version}\n",
        "global/pr.md": f"---\ntype: Rule\n---\n{words}",
        "global/README.md": "Hi",
    }


async def test_global_rules_come_from_the_tag_or_the_history_of_the_pin(tmp_path):
    source = make_repo(tmp_path / "spec", release("1.1.0", "tagged"))
    git(source, "tag", "-a", "v1.1.0", "-m", "release")
    commit(source, release("1.1.0", "after the tag"))
    commit(source, release("1.2.0", "untagged"))

    async def texts(pin):
        rules = await read_global_rules(str(source), pin, tmp_path / "mirrors")
        return rules and [(rule.id, rule.source, rule.path, rule.text) for rule in rules]

    assert await texts("1.1.0") == [("pr", "global", None, "tagged")]
    assert await texts("2.0.0") is None
    commit(source, release("2.0.0", "released since"))
    assert await texts("2.0.0") == [("pr", "global", None, "released since")]
    shutil.rmtree(source)
    assert await texts("1.2.0") == [("pr", "global", None, "untagged")]


async def test_a_plain_folder_serves_its_own_version_only(tmp_path):
    source = make_repo(tmp_path / "spec", release("1.2.0", "plain"))
    shutil.rmtree(source / ".git")
    assert [rule.text for rule in await read_global_rules(str(source), "1.2.0", tmp_path)] == ["plain"]
    assert await read_global_rules(str(source), "2.0.0", tmp_path) is None


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b"# Title", "no front matter"),
        (b"---\ntype: Task\n", "not closed"),
        (b"---\ntype: [\n---\n", "not valid YAML"),
        (b"---\ntype: 3\n---\n", "no type"),
        (b"---\n- type\n---\n", "no type"),
        (b"---\n---\n", "no type"),
    ],
)
def test_lint_says_what_is_wrong(content, fault):
    [(path, said)] = lint({".octospec/tasks/a/brief.md": content})
    assert path == ".octospec/tasks/a/brief.md" and fault in said


def test_lint_leaves_exempt_and_foreign_files_alone():
    exempt = ["rules/index.md", "journal/log.md", "tasks/a.template.md", "global/README.md", "README.md"]
    files = dict.fromkeys(["docs/rules/a.md", *(f".octospec/{path}" for path in exempt)], b"text")
    assert lint(files | {".octospec/rules/a.md": b"\xef\xbb\xbf---\r\ntype: Rule\r\n---\r\n"}) == []
