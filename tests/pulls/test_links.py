"""Which issues a PR links to, and where a review's findings go."""

from types import SimpleNamespace

import pytest

from bot.agents.answers import LineFinding
from bot.change.issue_links import issue_links
from bot.change.pull_review import place_findings
from bot.domain.request import Request, Said
from bot.workspace.git import Git
from tests.pulls.desk import asker
from tests.repos import commit, make_repo


def said(text, uid="u_eve", source="request", **more):
    return SimpleNamespace(source=source, request=Request(asker=asker(uid), text=text, **more))


async def test_only_the_requesters_words_link_and_only_a_bare_issue_is_closed(desk):
    issue, elsewhere = desk.repo.add_issue("Short", "Fixes #3"), desk.repos["site"].add_issue("Other", "")
    desk.repo.add_issue("Third", "")
    config = desk.worker.config
    known = {"config": config, "repo": config.repos["shop"], "task": desk.stored.task}
    for asked, links in [
        (said("do issue #2 in shop"), {2: True}),
        (said(f"@octo-code {issue.url}"), {2: True}),
        (said("处理 shop 的 #2"), {2: True}),
        (said("round half up, much as in #2"), {2: False}),
        (said("do #2 #3"), {2: False, 3: False}),
        (said(f"do #1, #9, `#2` and {elsewhere.url}"), {}),
        (said("do that", quote=Said(author="Joe", text="#2")), {}),
        (said("do #2", "u_joe"), {}),
        (said("do #2", source="review"), {}),
        (said("do #2", generated=True), {}),
    ]:
        forge = desk.worker.services.forges[desk.repo.url]
        run = SimpleNamespace(instructions=lambda asked=asked: [asked], forge=forge, **known)
        assert await issue_links(run) == links, asked.request.text


@pytest.mark.parametrize(
    ("path", "line", "place"),
    [
        ("./new name.py", 11, ("old.py", None)),
        ("new name.py", 12, ("old.py", 11)),
        ("new name.py", 20, None),
        ("same.py", 1, None),
        ("gone.py", 1, None),
        (":(glob)*", 11, None),
    ],
)
async def test_a_finding_stands_on_its_line_only_if_the_diff_shows_it(tmp_path, path, line, place):
    lines = [f"line {number}\n" for number in range(1, 31)]
    folder = make_repo(tmp_path / "shop", {"old.py": "".join(lines), "same.py": "x\n", "gone.py": "y\n"})
    lines.insert(10, "@@ -1 +20 @@\n")
    commit(folder, {"old.py": None, "gone.py": None, "new name.py": "".join(lines)})
    finding = LineFinding(path=path, line=line, text="Why?")
    placed, others = await place_findings(Git(folder / ".git"), "HEAD~", "HEAD", [finding])
    assert [(each.old_path, each.old_line) for each in placed] == ([place] if place else [])
    assert len(placed + others) == 1
