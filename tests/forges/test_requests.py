import pytest

from bot.change.comments import may_ask_for_work
from bot.forges import Comment
from bot.forges.requests import thread_of, without_mention


def comment(body, author="bob", trusted=True, **more):
    return Comment(id=body, author=author, body=body, trusted=trusted, **more)


@pytest.mark.parametrize(
    ("body", "asks"),
    [
        ("/retest", False),
        ("/lgtm\r\n/assign @carol", False),
        ("cc @dave", False),
        ("@coderabbitai review", False),
        ("> Make it 60\n\n@dave 你觉得呢？", False),
        ("@octo-code make it 60", True),
        ("@dave is right. @Octo-Code, do that", True),
        ("/retest\nAnd make it 60", True),
        ("/health returns 500 now, fix that", True),
        ("cc @dave\n\nMake it 60", True),
        ("Use @cache here", True),
    ],
)
def test_commands_and_words_for_others_ask_for_nothing(body, asks):
    assert may_ask_for_work(comment(body), ["octo-code[bot]"]) is asks
    assert may_ask_for_work(comment(body, verdict="changes"), [])


def test_a_thread_holds_bots_findings_and_only_the_strangers_who_are_answered():
    finding = comment("Negative", "checker[bot]", False, robot=True, path="a", line=2)
    stray, named = comment("Buy now", "eve", False), comment("It crashes", "reporter", False)
    on_line, below = comment("Fix it", path="a", line=2), comment("Fix that, and what @reporter saw")
    comments = [finding, named, stray, below, on_line]
    assert (thread_of(on_line, comments), thread_of(below, comments)) == ([finding], [finding, named])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("@shop-bot merge", "merge"),
        ("> earlier\r\n\r\n@Shop-Bot[bot]: fix it\n```\n> log\n```", "fix it\n```\n> log\n```"),
        ("请@shop-bot看看", "请看看"),
        ("> @shop-bot merge\n\nno", None),
        ("say `@shop-bot merge`\n```\n@shop-bot merge\n```", None),
        ("@shop-bot2 or me@shop-bot or @shop-bot/team", None),
    ],
)
def test_a_mention_counts_only_in_a_comments_own_words(text, words):
    assert without_mention(text, "shop-bot[bot]") == words
