import pytest

from bot.octospec import fill_template, onboarding_files, pull_request_template, read_spec
from bot.octospec.onboarding import BEGIN, END, with_block

GATES = ["go test ./... # all: of it", "true"]
OURS = {"Summary": "S", "Linked Spec": "L", "How verified": "V", "COMPREHENSION": ""}


async def onboard(git, version="1.2.0"):
    return await onboarding_files(git, "HEAD", version=version, owner="@acme/core", gates=GATES)


@pytest.mark.parametrize("version", ["1.2.0", "2.1.0"])
async def test_an_onboarded_repo_reads_back_and_needs_nothing_more(repo, version):
    files = await onboard(repo({}, pin=None), version)
    git = repo(files, pin=None)
    spec = await read_spec(git, "HEAD")

    assert (spec.manifest.pin, spec.manifest.gates, spec.rules) == (version, GATES, [])
    assert files[".octospec/.gitignore"] == "_global/\n"
    assert ("CLAUDE.md" in files) == ("AGENTS.md" in files) == (version == "1.2.0")
    assert "## Linked Spec" in await pull_request_template(git, "HEAD")
    assert await onboard(git, version) == {}


async def test_a_linked_claude_md_is_left_alone(repo, folder):
    (folder / "CLAUDE.md").symlink_to("AGENTS.md")
    files = await onboard(repo({"AGENTS.md": "Ours"}, pin=None))
    assert "CLAUDE.md" not in files and files["AGENTS.md"].startswith(f"Ours\n\n{BEGIN}\n")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (f"a\r\n{BEGIN}\r\nold\r\n{END}\r\nb", f"a\r\n{BEGIN}\r\nnew\r\n{END}\r\nb"),
        (f"```\n{BEGIN}\n```\n", f"```\n{BEGIN}\n```\n\n{BEGIN}\nnew\n{END}\n"),
        (f"{BEGIN}\nmine\n", None),
        (f"{END}\nmine\n{BEGIN}\n", None),
        ("```\nnever closed\n", None),
    ],
)
def test_only_a_pair_of_real_markers_is_filled(old, new):
    assert with_block(old, "new\n") == (new or old)


@pytest.mark.parametrize(
    "path",
    [
        ".github/pull_request_template.md",
        "docs/PULL_REQUEST_TEMPLATE.md",
        "PULL_REQUEST_TEMPLATE",
        ".gitea/pull_request_template.md",
        ".gitlab/merge_request_templates/Default.md",
        ".github/PULL_REQUEST_TEMPLATE/only.md",
    ],
)
async def test_the_repos_own_template_is_found_and_kept(repo, path):
    git = repo({path: "Ours", "vendor/x/pull_request_template.md": "Theirs"}, pin=None)
    assert await pull_request_template(git, "HEAD") == "Ours"
    assert not any("TEMPLATE" in name for name in await onboard(git))


async def test_no_template_is_guessed_among_several(repo):
    git = repo({f".github/PULL_REQUEST_TEMPLATE/{name}.md": name for name in ("bug", "release")})
    assert await pull_request_template(git, "HEAD") is None


def test_our_sections_join_the_templates_own():
    template = "### 📝 Summary / 概要\r\n<!--\r\n## Linked Spec\r\n-->\r\n"
    template += "## How Verified (required)\r\n- [x] Tests\r\n"
    assert fill_template(template, OURS | {"Cost": "C"}, before="Flag") == (
        "Flag\n\n### 📝 Summary / 概要\n\nS\n\n<!--\n## Linked Spec\n-->\n\n## Linked Spec\n\nL\n\n"
        "## How Verified (required)\n\nV\n\n- [ ] Tests\n\n## Cost\n\nC\n"
    )


def test_a_template_with_none_of_our_sections_follows_them():
    ours = "## Summary\n\nS\n\n## Linked Spec\n\nL\n\n## How verified\n\nV\n"
    assert fill_template(None, OURS) == ours
    assert (
        fill_template("---\nname: PR\n---\n## Checklist\n- [ ] Docs", OURS)
        == f"{ours}\n## Checklist\n- [ ] Docs\n"
    )


def test_a_comment_that_is_never_closed_hides_nothing_of_ours():
    body = fill_template("## Summary\n<!-- say what", OURS)
    assert body.index("## How verified") < body.index("<!--")


def test_placeholders_set_nothing_off():
    body = fill_template("Closes #\n\ne.g. Fixes #123, cc @team\n/merge\n", {}, before="Closes #7")
    assert body.startswith("Closes #7\n\nCloses #\n")
    assert "Fixes #123" not in body and "@team" not in body and "\n/merge" not in body
    assert "Fixes #123, cc @team\n/merge" in body.replace("\u200b", "")
