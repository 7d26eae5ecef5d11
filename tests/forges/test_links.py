import pytest

from bot.forges import linked


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("see https://github.com/acme/shop/issues/3.", [("issue", 3)]),
        ("[this](https://www.github.com/Acme/Shop/pull/4/files#r9)", [("pull", 4)]),
        (
            "看https://github.com/acme/shop/pull/4，还有＃１２和#13",
            [("pull", 4), ("either", 12), ("either", 13)],
        ),
        ("acme/shop#5, PR 6, pr #7, 审查PR8", [("either", 5), ("pull", 6), ("pull", 7), ("pull", 8)]),
        ("#9 is issue 9 (#9)", [("issue", 9)]),
        ("other/shop#1 evil/acme/shop#2 https://github.com/acme/shop2/pull/3", []),
        ("https://example.test/acme/shop/pull/3 https://example.test/page/#4", []),
        ("`#1` and\n```\n#2\n```\n    #3", [("either", 3)]),
        ("#12ab34 &#38; C#7 #0 #12345678901234567890 APR 5 PR 1.5", []),
    ],
)
def test_only_references_into_the_repo_count(text, expected):
    assert linked(text, "git@github.com:acme/shop.git") == expected


def test_a_nested_group_on_another_port_is_matched():
    text = "http://git.example:81/a/b/c/-/merge_requests/2"
    assert linked(text, "ssh://git@git.example:2222/a/b/c.git") == [("pull", 2)]


def test_a_local_repo_has_only_bare_numbers():
    assert linked("#1 acme/shop#2 https://github.com/acme/shop/pull/3", "/srv/shop") == [("either", 1)]


def test_on_gitlab_the_sign_tells_an_issue_from_a_merge_request():
    text = "#5 审查!5 a/b/c!6 x/y!7 https://h.example/a/b/c/-/work_items/8 好！9个"
    expected = [("issue", 5), ("pull", 5), ("pull", 6), ("issue", 8)]
    assert linked(text, "git@h.example:a/b/c.git", "gitlab") == expected
    assert linked("#5 !6", "https://gitlab.com/a/b") == [("issue", 5), ("pull", 6)]
    assert linked("#5 !6", "https://github.com/a/b") == [("either", 5)]
