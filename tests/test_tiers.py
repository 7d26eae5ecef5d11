import pytest

from bot.tiers import tier_of_diff, tier_of_request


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
        ("add a migration, tier lite", "lite"),
    ],
)
def test_the_request_decides_the_tier(text, tier):
    assert tier_of_request(text) == tier


@pytest.mark.parametrize(
    ("lines", "chore", "tier"),
    [
        ({"README.md": 900, "go.sum": 900}, "docs", "trivial"),
        ({"app.py": 2}, "typo", "trivial"),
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
    assert tier_of_diff(lines, chore) == tier
