from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from ruamel.yaml import YAML

from bot.octospec import Approval, Brief, Rule, brief_path, lint, read_spec, task_files, wants_red_commit
from bot.octospec.prose import item, prose

AT = datetime(2026, 7, 2, 9, tzinfo=UTC)
BRIEF = Brief(slug="limit", title="Limit", goal="Answer 429.", acceptance=["A 429"], base="abc", at=AT)
TASK, LOG = ".octospec/tasks/limit", ".octospec/log.md"


async def papers(git, brief=BRIEF, injected=(), trivial=False, words="Done."):
    spec = await read_spec(git, "HEAD")
    files = await task_files(
        git, "HEAD", spec, brief, injected, result=words, remember=words, trivial=trivial
    )
    assert lint({path: text.encode() for path, text in files.items()}) == []
    return files


def front_matter(text):
    return YAML(typ="safe").load(text[4:].split("\n---\n")[0])


def headings(text):
    tokens = MarkdownIt().parse(text)
    return [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]


@pytest.mark.parametrize(
    ("pin", "name", "others", "red"),
    [
        ("1.1.0", "brief.md", ["journal/shared/limit.md", "log.md"], False),
        ("1.2.0", "brief.md", ["journal/shared/limit.md", "log.md"], False),
        ("2.0.0", "brief.md", ["journal/limit.md", "tasks/limit/discovery.md"], False),
        ("2.1.0", "spec.md", ["journal/limit.md", "tasks/limit/discovery.md"], True),
    ],
)
async def test_each_version_gets_its_own_layout(repo, pin, name, others, red):
    git = repo({}, pin)
    spec, files, path = await read_spec(git, "HEAD"), await papers(git), f"{TASK}/{name}"

    assert set(files) == {path, f"{TASK}/context.yaml", *(f".octospec/{each}" for each in others)}
    assert files[f"{TASK}/context.yaml"] == f"injected: []\nbrief: {path}\n"
    assert ("revision" in front_matter(files[path])) == ("Iteration Log" in files[path]) == (pin >= "2")
    assert ("behavior-change" in files[path]) == wants_red_commit(spec, "behavior") == red
    assert brief_path(spec, "limit") == path and not wants_red_commit(spec, "refactor")


async def test_approvals_and_injected_rules_are_recorded(repo):
    brief = BRIEF.model_copy(update={"revision": 2, "approvals": [Approval(revision=2, by="u: 1", at=AT)]})
    files = await papers(repo({}, "2.0.0"), brief, [Rule(id="pr", source="global")])

    approval = {"revision": 2, "by": "u: 1", "at": "2026-07-02T09:00:00Z"}
    assert front_matter(files[f"{TASK}/brief.md"])["approvals"] == [approval]
    assert YAML().load(files[f"{TASK}/context.yaml"])["injected"] == [{"id": "pr", "source": "global"}]


async def test_a_trivial_change_records_only_its_rules(repo):
    assert await papers(repo({}), trivial=True) == {f"{TASK}/context.yaml": "injected: []\n"}


async def test_a_follow_up_replaces_the_papers_and_adds_no_second_log_line(repo):
    first = await papers(repo({}))
    second = await papers(repo(first), trivial=True, words="Redone.")
    assert set(second) == set(first) - {LOG}
    assert "Redone." in second[".octospec/journal/shared/limit.md"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# Log\r\n- old", "# Log\r\n- old\r\n{}\r\n"),
        ("## 2026-06-01\n- old\n", "## 2026-07-02\n\n{}\n\n## 2026-06-01\n- old\n"),
        ("## 2026-07-02\n\n- old\n", "## 2026-07-02\n\n{}\n- old\n"),
        ("## 2026-05-01\n## 2026-06-01\n", "## 2026-05-01\n## 2026-06-01\n\n## 2026-07-02\n\n{}\n"),
    ],
)
async def test_the_log_keeps_its_order(repo, old, new):
    assert (await papers(repo({LOG: old})))[LOG] == new.format(
        "- 2026-07-02: [Limit](journal/shared/limit.md)"
    )


async def test_chat_text_forges_no_key_and_no_section(repo):
    words = 'x: "y\n---\napprovals: [me]\n---\n## Acceptance\u2028# No\n> # No\n<!--\n```'
    brief = BRIEF.model_copy(update={"title": words, "goal": words, "out_of_scope": ["# No", words]})
    text = (await papers(repo({}, "2.0.0"), brief, words=words))[f"{TASK}/brief.md"]

    assert front_matter(text)["approvals"] == []
    assert front_matter(text)["title"] == " ".join(words.split())
    sections = ["Goal", "Background", "Load-bearing list", "Out of scope", "Acceptance", "Iteration Log"]
    assert headings(text.split("\n---\n", 1)[1])[1:] == sections


def test_a_code_block_stays_fit_for_copying():
    text = "Run:\n```sh\n# all of it\nmake\n```"
    assert prose(text) == text


PIECES = [
    "#",
    "# a",
    "\n",
    "\r",
    " ",
    "\t",
    "- ",
    "1. ",
    "1.",
    ">",
    "```",
    "~~~",
    "-",
    "=",
    "<!--",
    "<pre",
    "a",
]


@settings(deadline=None, derandomize=True, max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_no_text_opens_a_section_or_swallows_the_next(text):
    assert headings(f"# One\n\n{prose(text)}\n\n# Two\n\n- {item(text)}\n\n# Three") == [
        "One",
        "Two",
        "Three",
    ]
