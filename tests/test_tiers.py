import pytest

from bot.change.tiers import is_p0, tier_of_diff, tier_of_request


@pytest.mark.parametrize(
    ("text", "tier"),
    [
        ("fix the typo on the login page", "trivial"),
        ("bump requests to 2.32", "trivial"),
        ("Update the dependencies to their latest minor releases", "trivial"),
        ("update the README", "trivial"),
        ("把axios升级到最新版", "trivial"),
        ("修复错别字", "trivial"),
        ("fix the typo and add a retry to the client", "lite"),
        ("add a copy button to the docs page", "lite"),
        ("add a --quiet flag", "lite"),
        ("show the full name in the header", "lite"),
        ("add a column to the users schema", "full"),
        ("P0: fix the typo in the price", "full"),
        ("tier: full. add a --quiet flag", "full"),
        ("[trivial] rename the variable", "trivial"),
        ("add a migration, tier lite", "full"),
        ("tier lite: fix the typo", "lite"),
    ],
)
def test_the_request_decides_the_tier(text, tier):
    assert tier_of_request(text) == tier


@pytest.mark.parametrize(
    ("lines", "chore", "tier"),
    [
        ({"README.md": 900, "go.sum": 900}, "docs", "trivial"),
        ({"app.py": 2}, "typo", "lite"),
        ({"app.py": 2}, "lint", "lite"),
        ({"comments.py": 200}, "lint", "trivial"),
        ({"app.py": 2}, "docs", "lite"),
        ({"app.py": 2}, "bump", "lite"),
        ({"pkg/version.go": 2, "go.mod": 2}, "bump", "trivial"),
        ({"app.py": 40}, "typo", "lite"),
        ({"app.py": 40, "tests/test_app.py": 900}, None, "lite"),
        ({"app.py": 401}, None, "full"),
        ({"db/migrations/2.sql": 1}, "typo", "full"),
    ],
)
def test_the_diff_can_outgrow_it(lines, chore, tier):
    assert tier_of_diff(lines, chore, same_code=["comments.py", "pkg/version.go"]) == tier


@pytest.mark.parametrize(
    "text",
    [
        *("P0: checkout is down", "p0, checkout is down", "P0 checkout is down", "[P0] fix checkout"),
        *(
            "fix checkout (P0)",
            "fix checkout, this is a P0",
            "priority: p0. fix it",
            "fix the P0 bug in cart",
        ),
        *("fix checkout, P0", "这是P0，修复结算", "修复P0故障", "【P0】修复结算"),
    ],
)
def test_a_label_makes_it_p0(text):
    assert is_p0(text)


@pytest.mark.parametrize(
    "text",
    [
        *("fix lerp(p0, p1)", "fix lerp(P0, P1)", "this is not a P0", "it's not a P0 bug", "这不是P0问题"),
        *("rename `P0` to start", "p0 and p1 are swapped", "read points[p0]", "add a P0 option to the menu"),
        "Rename it.\n```diff\n@@ -1 +1 @@\n+p0: int = 1  # [P0]\n```",
    ],
)
def test_a_mention_does_not(text):
    assert not is_p0(text)


def test_a_long_run_of_spaces_is_passed_over():
    # Trying each pair of places in it would take half an hour.
    assert tier_of_request(f"add a cap, tier{' ' * 1_000_000}.") == "lite"
