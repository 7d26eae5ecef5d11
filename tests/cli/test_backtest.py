from bot.domain.backtest import Record
from handlers.demo.model import bash
from handlers.demo.sample import CART, GATE, SAMPLE, TESTS
from tests.repos import branches, commit, git, make_repo
from tests.scripts import DONE, RED_TEST, costing

CAPPED = SAMPLE[CART].replace("- percent", "- min(percent, 50)")
# It caps too, but at 60, and its own test says the same.
WRONG = bash(
    f"sed -i 's/- percent/- min(percent, 60)/' {CART}; git log --all --format=%s; "
    f"printf '\\n    def test_mine(self):\\n        self.assertEqual(discounted(100, 90), 40)\\n' >> {TESTS}"
)


async def test_real_commits_are_judged_and_a_wrong_fix_is_reported_as_proven_but_wrong(team):
    repo = make_repo(team.folder / "shop")
    commit(repo, {CART: CAPPED, TESTS: RED_TEST}, "Cap discounts")
    commit(repo, {"README.md": "Only words.\n"}, "Reword the README")
    commit(repo, {CART: CAPPED + "\n\nFEE = 5\n"}, "Add a fee")
    command = ("backtest", "--repo", repo, "--gate", GATE)

    ran = await team.cli(*command, "--json")
    assert [(each["subject"], each["verdict"]) for each in ran.json["replays"]] == [
        ("Add a fee", "unproven"),
        ("Cap discounts", "proven"),
    ]
    assert ran.status == 0 and "[2/2]" in ran.err and not team.model.requests
    assert [Record.load(path).url for path in Record.paths(team.data)] == [str(repo)]

    team.model.script(costing(0.1, bash("true")))
    assert "solved 0 of 1; 0 proven" in (await team.cli(*command, "--engine", "--budget", 0.05)).out
    team.model.script(WRONG, DONE)
    ran = await team.cli(*command, "--engine", "--budget", 1)
    assert "solved 0 of 1; 1 proven but wrong" in ran.out and "[1/2]" not in ran.err
    assert "Cap discounts" in team.prompts()[0] and "Add a fee" not in team.prompts()[-1]
    assert branches(repo) == ["main"] and not git(repo, "status", "--short") and not team.octo.sent

    team.model.script(
        bash(f"sed -i 's/- percent/- min(50, percent)/' {CART}; cp /dev/stdin {TESTS} <<'E'\n{RED_TEST}E"),
        DONE,
    )
    assert (await team.cli(*command, "--engine", "--budget", 1, "--model", "opus", "--score")).out == "1.0\n"


async def test_a_commit_whose_environment_is_not_found_is_counted(team):
    repo = make_repo(team.folder / "notes", {"a.c": "int a;\n"})
    commit(repo, {"a.c": "int b;\n"})
    assert (await team.cli("backtest", "--repo", ".", "--json", cwd=repo)).json["verdicts"] == {
        "no environment": 1
    }
    assert (await team.cli("backtest", "--repo", repo, "--grep", "absent", "--json")).json["replays"] == []
    assert (await team.cli("backtest", "--repo", repo, "--engine")).status == 2
