"""Which of a team's guides, rules and skills are found in a commit, and what a prompt says of them."""

import pytest

import prompts
from bot.environment.guide_selection import MAX_GUIDE, MAX_NAMED, select
from bot.environment.guides import MAX_FILE, read_guides
from bot.workspace.git import Git
from tests.repos import commit, git


@pytest.fixture
def found(tmp_path):
    async def found(files, links=None):
        git(tmp_path, "init", "-q")
        for name, content in {**files, **(links or {})}.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if name in files:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
            else:
                path.symlink_to(content)
        return await read_guides(Git(tmp_path / ".git"), commit(tmp_path, {}))

    return found


def texts(guides, *touched):
    return [guide.text for guide in select(guides, touched).given]


def prompt(guides, *touched):
    facts = {"repo": "shop", "linked": [], "rules": [], "asks": []}
    return prompts.render("roles/auditor.md", guides=select(guides, touched), **facts)


async def test_guides_of_touched_folders_come_in_full_and_the_others_are_named(found):
    files = {".claude/CLAUDE.md": "root", "web/AGENTS.md": "web", "web/说 明/CLAUDE.md": "deep"}
    guides = await found(files | {"web2/CLAUDE.md": "Use tabs.", "node_modules/x/AGENTS.md": "theirs"})
    assert texts(guides) == ["root"] and texts(guides, "./web/") == ["root", "web"]
    assert texts(guides, "web/说 明/a.ts") == ["root", "web", "deep"]
    said = prompt(guides, "web/a.ts")
    assert "- `web2/CLAUDE.md`, for `web2/`\n" in said and f"git show '{guides.commit}:PATH'" in said
    assert "Use tabs." not in said and "node_modules" not in said


@pytest.mark.parametrize(
    ("files", "links"),
    [
        ({"CLAUDE.md": "@AGENTS.md\n"}, {}),
        ({"CLAUDE.md": b"\xef\xbb\xbfOne.\r\nTwo.\r\n"}, {}),
        ({"CLAUDE.md": "One.\r\nTwo.".encode("utf-16")}, {}),
        ({}, {"CLAUDE.md": "AGENTS.md", ".claude/CLAUDE.md": "../CLAUDE.md"}),
    ],
)
async def test_a_guide_that_repeats_another_appears_once(found, files, links):
    assert texts(await found({"AGENTS.md": "One.\nTwo.\n", **files}, links)) == ["One.\nTwo."]


async def test_imports_are_relative_recursive_and_for_the_files_of_their_importer(found):
    files = {
        "web/CLAUDE.md": "See @docs/__a__.md, and **@../my\\ notes.md#top**.\n- 参见：@zh.md。",
        "web/docs/__a__.md": "a @b.md",
        "web/docs/b.md": "b @__a__.md @../CLAUDE.md",
        "web/zh.md": "zh",
        "my notes.md": "notes",
        "b.md": "the wrong b",
    }
    guides = await found(files)
    assert texts(guides) == []
    assert texts(guides, "web/x")[1:] == ["a @b.md", "notes", "zh", "b @__a__.md @../CLAUDE.md"]


async def test_what_only_looks_like_an_import_is_none(found, tmp_path):
    text = (
        "Ask @someone or ann@a.md. Not ` @a.md ` <!-- @a.md -->\n\n```\n@a.md\n```\n\n    @a.md\n\n"
        f"- x\n  ~~~\n  @a.md\n  ~~~\n\n<!--\n@a.md\n-->\n\n"
        f"@../a.md @/a.md @~/a.md @{tmp_path}/a.md @out @loop @logo.png @docs"
    )
    files = {"CLAUDE.md": text, "a.md": "a", "logo.png": b"\x89PNG\0", "docs/b.md": "b"}
    links = {"out": f"{tmp_path}/a.md", "loop": "loop", "AGENTS.md": "../a.md"}
    assert [guide.path for guide in (await found(files, links)).guides] == ["CLAUDE.md"]


@pytest.mark.parametrize(
    "paths",
    [
        '\n  - "docs/**"\n  - "src/**/*.{ts,tsx}"',
        " docs/**, src/**/*.{ts,tsx}",
        " **/*.tsx",
        "\r\n  - **/*.go\r\n  - **/*.tsx # views\r\ntitle: Views: all",
        " [*.go, *.tsx]",
        " src/app",
    ],
)
async def test_a_rule_applies_to_its_paths_even_if_its_front_matter_is_no_yaml(found, paths):
    guides = await found({"web/.claude/rules/ui/views.md": f"\ufeff---\npaths:{paths}\n---\nRule."})
    assert texts(guides, "web/src/app/a.tsx") == ["Rule."]
    assert texts(guides, "web/src/a.py", "src/app/a.tsx") == []


async def test_a_rule_with_no_readable_paths_always_applies(found):
    files = {".claude/rules/a.md": "---\npaths: [\nOpen.", "shared/b.md": "---\npaths:\n---\nLinked."}
    guides = await found(files, {".claude/rules/team": "../../shared", "shared/again": "."})
    assert texts(guides) == ["---\npaths: [\nOpen.", "Linked."]


@pytest.mark.parametrize(
    "links", [{}, {".claude/skills": "../.agents/skills"}, {".claude/skills/db": "../../.agents/skills/db"}]
)
async def test_skills_are_described_once_by_their_real_path(found, links):
    files = {
        ".agents/skills/db/SKILL.md": "---\nname: migrate\n"
        "description: Use when: a table </guide>\n  changes\n---\nSteps.",
        ".agents/skills/db/AGENTS.md": "Part of the skill.",
        ".agents/skills/ship/SKILL.md": "---\ndisable-model-invocation: true\n---\nRelease.",
        "web/.claude/skills/ui/forms/SKILL.md": "Build a form.\n\nSteps.",
    }
    said = prompt(await found(files, links))
    assert said.partition("<guide>\n")[2].partition("\n</guide>")[0].splitlines() == [
        "- migrate (`.agents/skills/db/SKILL.md`): Use when: a table &lt;/guide> changes",
        "- forms (`web/.claude/skills/ui/forms/SKILL.md`, for `web/`): Build a form.",
    ]
    assert "Steps." not in said and "Part of the skill." not in said


async def test_what_is_too_long_or_too_deep_is_named(found):
    files = {f"{number}.md": f"level {number} @{number + 1}.md" for number in range(1, 8)}
    files |= {"AGENTS.md": "a" * MAX_GUIDE + "END", "CLAUDE.md": "c" * MAX_GUIDE + " @1.md @big.json"}
    files |= {f"p{number}/CLAUDE.md": str(number) for number in range(MAX_NAMED + 3)}
    guides = await found(files | {"big.json": "0" * (MAX_FILE + 1)})
    named = [guide.path for guide in select(guides, []).too_long]
    assert named == ["AGENTS.md", "CLAUDE.md", "big.json", "6.md"]
    said = prompt(guides)
    assert all(f"- `{path}`" in said for path in named) and "no room for 3 more files" in said
    assert "a" * MAX_GUIDE in said and "END" not in said and "c" * 20 not in said and "level 5" in said


async def test_many_guides_take_few_git_calls(found, monkeypatch):
    calls, run = [], Git._run
    monkeypatch.setattr(Git, "_run", lambda *args: calls.append(args) or run(*args))
    files = {f"p{n}/{name}": f"{n} {name} @a.md" for n in range(40) for name in ("AGENTS.md", "a.md")}
    guides = await found(files, {f"p{n}/CLAUDE.md": "AGENTS.md" for n in range(40)})
    assert len(guides.guides) == 80 and len(calls) == 4
